import { createCipheriv, createDecipheriv, createHmac, scryptSync, timingSafeEqual } from 'node:crypto';

const PREFIX = 'sealed.';
const SEALED = /^sealed\.[\w-]{64,}$/;
const CIPHER = 'aes-256-ctr';
const TAG_BYTES = 16;
/** Texts are padded to a multiple of this, which hides their length. */
const BLOCK_BYTES = 32;

/**
 * Stands in for a key that may hold a sensitive value, so that a list can still link to its message. One text always
 * gives one seal, on every worker that has the same token.
 */
export class Seals {
  private derived: Buffer | undefined;

  constructor(private readonly token: string) {}

  seal(text: string): string {
    const bytes = Buffer.from(text);
    const padded = Buffer.concat([bytes], (Math.floor(bytes.length / BLOCK_BYTES) + 1) * BLOCK_BYTES);
    const tag = this.tagOf(padded);
    const cipher = createCipheriv(CIPHER, this.keys.subarray(32), tag);
    return PREFIX + Buffer.concat([tag, cipher.update(padded)]).toString('base64url');
  }

  /** Undefined for anything that `seal` did not give. */
  open(sealed: unknown): string | undefined {
    if (typeof sealed !== 'string' || !SEALED.test(sealed)) return undefined;

    const bytes = Buffer.from(sealed.slice(PREFIX.length), 'base64url');
    const tag = bytes.subarray(0, TAG_BYTES);
    const padded = createDecipheriv(CIPHER, this.keys.subarray(32), tag).update(bytes.subarray(TAG_BYTES));
    return timingSafeEqual(tag, this.tagOf(padded)) ? padded.toString('utf8', 0, padded.indexOf(0)) : undefined;
  }

  private tagOf(padded: Buffer): Buffer {
    return createHmac('sha256', this.keys.subarray(0, 32)).update(padded).digest().subarray(0, TAG_BYTES);
  }

  /** By a slow hash, so that a seal is no quick way to test guesses at the token. */
  private get keys(): Buffer {
    this.derived ??= scryptSync(this.token, 'rowgate seals', 64);
    return this.derived;
  }
}
