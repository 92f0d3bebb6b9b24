export function overTheWire(type, message) {
  return type.decode(type.encode(type.fromPartial(message)).finish());
}
