// The far end of `valve.output: serial`. docs/outputs.md describes the protocol.
// Every valve closes when valid frames stop, so nothing here may block.

#include <Arduino.h>
#ifdef __AVR__
#include <avr/wdt.h>
#endif

// One pin a nozzle, from the left. Not 13, which the bootloader blinks.
const uint8_t PINS[] = {2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, A0};
const bool ACTIVE_HIGH = true;  // false for most relay boards; the wrong value opens every valve
const uint32_t BAUD = 115200;

const uint16_t VALVES = sizeof(PINS);
const uint8_t END = 0xC0, ESCAPE = 0xDB, ESCAPED_END = 0xDC, ESCAPED_ESCAPE = 0xDD;
const uint8_t HEADER = 4, CHECKSUM = 2, LONGEST = HEADER + 512 / 8 + CHECKSUM;

uint8_t frame[LONGEST];
uint8_t received = 0;
bool escaped = false, overlong = false, live = false;
uint32_t heardAt = 0;
uint8_t expiryMs = 0;

// CRC-16/CCITT-FALSE. Over a frame and its checksum it is 0.
uint16_t checksum(const uint8_t *bytes, uint8_t count) {
  uint16_t crc = 0xFFFF;
  while (count--) {
    crc ^= (uint16_t)*bytes++ << 8;
    for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 0x8000 ? (crc << 1) ^ 0x1021 : crc << 1;
  }
  return crc;
}

void setValve(uint16_t valve, bool open) {
  digitalWrite(PINS[valve], open == ACTIVE_HIGH ? HIGH : LOW);
}

void closeAll() {
  for (uint16_t valve = 0; valve < VALVES; valve++) setValve(valve, false);
  live = false;
}

void answer(uint8_t number) {
  uint8_t body[] = {number, (uint8_t)(VALVES >> 8), (uint8_t)VALVES, 0, 0};
  uint16_t crc = checksum(body, 3);
  body[3] = crc >> 8;
  body[4] = crc;
  if (Serial.availableForWrite() < (int)(2 * sizeof(body) + 2)) return;
  Serial.write(END);
  for (uint8_t value : body) {
    if (value == END || value == ESCAPE) {
      Serial.write(ESCAPE);
      value = value == END ? ESCAPED_END : ESCAPED_ESCAPE;
    }
    Serial.write(value);
  }
  Serial.write(END);
}

void obey() {
  if (overlong || received <= HEADER + CHECKSUM || checksum(frame, received) != 0) return;
  uint16_t nozzles = (uint16_t)frame[1] << 8 | frame[2];
  if (nozzles == VALVES && received == HEADER + (VALVES + 7) / 8 + CHECKSUM) {
    for (uint16_t valve = 0; valve < VALVES; valve++) {
      setValve(valve, frame[HEADER + valve / 8] >> (valve % 8) & 1);
    }
    expiryMs = frame[3];
    heardAt = millis();
    live = true;
  } else {
    closeAll();
  }
  answer(frame[0]);
}

void take(uint8_t value) {
  if (value == END) {
    obey();
    received = 0;
    escaped = overlong = false;
  } else if (value == ESCAPE) {
    escaped = true;
  } else if (received == LONGEST) {
    overlong = true;
  } else {
    if (escaped && value == ESCAPED_END) value = END;
    if (escaped && value == ESCAPED_ESCAPE) value = ESCAPE;
    frame[received++] = value;
    escaped = false;
  }
}

void setup() {
  closeAll();  // before the pins drive, so that an active-low board sees no pulse
  for (uint8_t pin : PINS) pinMode(pin, OUTPUT);
  closeAll();
  Serial.begin(BAUD);
#ifdef __AVR__
  wdt_enable(WDTO_120MS);
#endif
}

void loop() {
#ifdef __AVR__
  wdt_reset();
#endif
  if (Serial.available()) take(Serial.read());
  if (live && (uint32_t)(millis() - heardAt) >= expiryMs) closeAll();
}
