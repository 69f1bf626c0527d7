// A varint is an integer stored seven bits to a byte, lowest first. The top bit of a byte says that another follows.

/** Appends bytes and varints to a buffer that grows as needed. */
export class ByteWriter {
  length = 0;
  private bytes = Buffer.allocUnsafe(1 << 12);

  byte(value: number): void {
    if (this.length === this.bytes.length) this.bytes = Buffer.concat([this.bytes], this.length * 2);
    this.bytes[this.length++] = value;
  }

  varint(value: number): void {
    for (; value > 127; value >>>= 7) this.byte((value & 127) | 128);
    this.byte(value);
  }

  get written(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}

/** Reads what a `ByteWriter` wrote, from the offset `at`. Past the end, it reads zeros. */
export class ByteReader {
  constructor(
    private readonly bytes: Uint8Array,
    public at = 0,
  ) {}

  byte(): number {
    return this.bytes[this.at++] ?? 0;
  }

  varint(): number {
    let byte = this.byte();
    let value = byte & 127;
    for (let shift = 7; byte > 127; shift += 7) {
      byte = this.byte();
      value |= (byte & 127) << shift;
    }
    return value;
  }
}
