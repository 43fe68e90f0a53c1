import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const PAGE_TEXTS = 2000;
const PAGE_CHARACTERS = 4 * 1024 * 1024;

/** More texts than memory holds, in order. All pages but the last wait in a temporary file. */
export class Spool {
  count = 0;

  private page: string[] = [];
  private characters = 0;
  private file: FileHandle | undefined;
  /** The bytes of each page in the file. */
  private readonly sizes: number[] = [];

  async add(texts: readonly string[]): Promise<void> {
    for (const text of texts) {
      if (this.page.length === PAGE_TEXTS || this.characters >= PAGE_CHARACTERS) await this.putPageAway();

      this.page.push(text);
      this.characters += text.length;
      this.count += 1;
    }
  }

  async *pages(): AsyncIterable<string[]> {
    let position = 0;

    for (const size of this.sizes) {
      const bytes = Buffer.alloc(size);
      await this.file?.read(bytes, 0, size, position);
      position += size;
      yield JSON.parse(bytes.toString());
    }
    yield this.page;
  }

  async close(): Promise<void> {
    await this.file?.close();
  }

  private async putPageAway(): Promise<void> {
    const bytes = Buffer.from(JSON.stringify(this.page));
    this.file ??= await openNameless();
    await this.file.appendFile(bytes);

    this.sizes.push(bytes.length);
    this.page = [];
    this.characters = 0;
  }
}

/** With no name, it leaves no data behind even if the process is killed. */
async function openNameless(): Promise<FileHandle> {
  const path = join(tmpdir(), `rowgate-${randomUUID()}`);
  const file = await open(path, 'wx+', 0o600);
  await unlink(path);
  return file;
}
