import { createHash } from 'node:crypto';

const MAGIC = 0xfeedfeed;
const VERSION = 2;
const TRUSTED_CERTIFICATE = 2;
/** Java's usual password, and the words that the format puts after it. */
const DIGEST_PREFIX = Buffer.concat([
  Buffer.from('changeit', 'utf16le').swap16(),
  Buffer.from('Mighty Aphrodite'),
]);

/** A JKS file that trusts these certificates, each in DER. Java reads no PEM, and every version reads this. */
export function javaKeystore(certificates: readonly Buffer[]): Buffer {
  const entries = certificates.flatMap((certificate, index) => {
    const [alias, date] = [utf(`authority-${index}`), Buffer.alloc(8)];
    return [u32(TRUSTED_CERTIFICATE), alias, date, utf('X.509'), u32(certificate.length), certificate];
  });
  const body = Buffer.concat([u32(MAGIC), u32(VERSION), u32(certificates.length), ...entries]);
  return Buffer.concat([body, createHash('sha1').update(DIGEST_PREFIX).update(body).digest()]);
}

function u32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function utf(text: string): Buffer {
  return Buffer.concat([u32(text.length).subarray(2), Buffer.from(text)]);
}
