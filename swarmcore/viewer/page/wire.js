// The reverse of wire.py's pack(). Arrays are views of the message, and are not copied.

const ARRAYS = { uint8: Uint8Array, float32: Float32Array, float64: Float64Array };

export function unpack(buffer) {
  const length = new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, length));
  return JSON.parse(header, (_, value) => {
    if (!value?.$) return value;
    const [type, offset, count] = value.$;
    return new ARRAYS[type](buffer, 4 + length + offset, count);
  });
}
