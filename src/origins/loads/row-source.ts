import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import type { MessageType } from '../../definition/message-type.js';
import type { RowInput } from '../../engine/row-run.js';
import { UsageError } from '../../errors/usage-error.js';
import type { MessageInfo } from '../../formula/formula.js';
import type { Queryable } from '../../postgres/connection.js';
import { readFile } from '../../source/read-file.js';
import { UnreadableSource } from '../../source/source-row.js';
import { typeRow } from '../../source/type-row.js';

/** The rows of a job that may be too many for memory. */
export interface RowSource {
  /** Each call starts at the first row. Throws `UnreadableSource`. */
  read(db: Queryable): AsyncIterable<RowInput[]>;
  /** How much of the last reading is done, from 0 to 1. Undefined if that cannot be told. */
  readonly fraction?: number | undefined;
}

export function sourceName({ sqlSource }: MessageType, file: string | undefined): string {
  if (file !== undefined) return basename(file);
  return sqlSource?.kind === 'table' ? sqlSource.table.name : (sqlSource?.kind ?? 'none');
}

export function oneEmptyRow(type: MessageType, message: MessageInfo): RowSource {
  return {
    async *read() {
      yield [{ source: typeRow(type.source, {}, 1), message }];
    },
  };
}

export class FileSource implements RowSource {
  fraction: number | undefined;
  private state: string | undefined;

  constructor(
    private readonly type: MessageType,
    private readonly path: string,
    private readonly message: MessageInfo,
  ) {}

  async *read(): AsyncIterable<RowInput[]> {
    const { message } = this;
    await this.requireUnchanged();

    const onProgress = (done: number, total: number): void => {
      this.fraction = total > 0 ? done / total : undefined;
    };
    for await (const rows of readFile(this.type.source, this.path, { onProgress })) {
      yield rows.map((source) => ({ source, message }));
    }
  }

  private async requireUnchanged(): Promise<void> {
    const file = await stat(this.path);
    const state = `${file.size} ${file.mtimeMs}`;

    if (this.state !== undefined && !file.isFile()) {
      throw new UnreadableSource('This load must read its input twice, which a pipe does not allow. Save it as a file');
    }
    if (this.state !== undefined && this.state !== state) {
      throw new UnreadableSource('The file changed while it was being read');
    }
    this.state = state;
  }
}

export async function requireFile(path: string): Promise<void> {
  const file = await stat(path).catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(error.code === 'ENOENT' ? `There is no file ${path}.` : error.message);
  });
  if (file.isDirectory()) throw new UsageError(`${path} is a folder, not a file.`);
}
