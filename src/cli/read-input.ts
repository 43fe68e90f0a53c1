import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { errorText } from '../errors/error-text.js';
import { UsageError } from '../errors/usage-error.js';

/** What errors call a file, or `-`. */
export function originOf(file: string): string {
  return file === '-' ? 'Standard input' : file;
}

/** The bytes of a file, or of standard input for `-`. */
export function readInput(file: string): Promise<Buffer> {
  return (file === '-' ? buffer(process.stdin) : readFile(file)).catch((error) => {
    throw new UsageError(`${originOf(file)} cannot be read: ${errorText(error)}`);
  });
}
