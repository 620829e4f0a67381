# Times are those of the electrical signal: the valve's delays are already taken off.

uint16 nozzle  # 0 is the leftmost
builtin_interfaces/Time open
builtin_interfaces/Time close
