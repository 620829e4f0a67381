// The few Arduino calls that the sketch makes, for running its logic on this computer.
// Serial is standard input, which is a pty, and each change of a driven pin is printed.

#include <poll.h>
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>

const uint8_t LOW = 0, HIGH = 1, OUTPUT = 1, A0 = 14;

inline double seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// It overflows a second after the start, as a board's does after 49 days.
inline uint32_t millis() {
  static double start = seconds();
  return (uint32_t)(int64_t)(1000 * (seconds() - start) - 1000);
}

inline void pinMode(uint8_t, uint8_t) {}

inline void digitalWrite(uint8_t pin, uint8_t level) {
  static uint8_t levels[256];
  if (levels[pin] != level) dprintf(1, "%.6f %d %d\n", seconds(), pin, level);
  levels[pin] = level;
}

struct {
  void begin(uint32_t) {}
  int available() {
    pollfd input{0, POLLIN, 0};
    return poll(&input, 1, 1) > 0;
  }
  int read() {
    uint8_t value;
    return ::read(0, &value, 1) == 1 ? value : -1;
  }
  int availableForWrite() {
    pollfd output{0, POLLOUT, 0};
    return 63 * poll(&output, 1, 0);
  }
  void write(uint8_t value) { (void)!::write(0, &value, 1); }
} Serial;

void setup();
void loop();

int main() {
  setup();
  for (;;) loop();
}
