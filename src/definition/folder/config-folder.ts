import { readdir, readFile } from 'node:fs/promises';
import { join, sep } from 'node:path';
import type { Document, Problems } from '../document/place.js';
import { readYaml } from '../document/read-yaml.js';

const YAML_FILE = /\.ya?ml$/i;

/** Editors, macOS and Kubernetes keep copies under names that start with a dot. */
const HIDDEN = /(^|[\\/])\./;

/** The files of a config folder. What cannot be read is reported as a problem. */
export class ConfigFolder {
  private constructor(
    readonly dir: string,
    private readonly names: readonly string[],
    readonly problems: Problems,
  ) {}

  static async open(dir: string, problems: Problems): Promise<ConfigFolder> {
    const names = await readdir(dir).catch((error: NodeJS.ErrnoException) => {
      const missing = 'There is no such config folder. Name one with --config, or make one with "rowgate init".';
      problems.addToFile(dir, error.code === 'ENOENT' ? missing : `This cannot be read: ${error.message}`);
      return [];
    });
    return new ConfigFolder(dir, names, problems);
  }

  /** The path of the one file that has any of these names. */
  find(...alternatives: readonly string[]): string | undefined {
    const [first, second] = alternatives.filter((name) => this.names.includes(name));

    if (second) this.problems.addToFile(join(this.dir, second), `There is also ${first}. Keep one of the two.`);
    return first && join(this.dir, first);
  }

  async text(path: string): Promise<string | undefined> {
    const bytes = await this.attempt(path, readFile(path));
    return bytes && new TextDecoder().decode(bytes);
  }

  async document(path: string): Promise<Document | undefined> {
    const text = await this.text(path);
    return text === undefined ? undefined : readYaml(text, path, this.problems);
  }

  /** The YAML files in and below a subfolder, by name. One that cannot be read is undefined. */
  async documents(subfolder: string): Promise<(Document | undefined)[]> {
    return (await this.namedDocuments(subfolder)).map(([, document]) => document);
  }

  /** The same, each with its path from the subfolder, less the extension. */
  async namedDocuments(subfolder: string): Promise<[name: string, document: Document | undefined][]> {
    const path = this.find(subfolder);
    if (path === undefined) return [];

    const names = (await this.attempt(path, readdir(path, { recursive: true }))) ?? [];
    const documents: [string, Document | undefined][] = [];

    for (const name of names.filter((each) => YAML_FILE.test(each) && !HIDDEN.test(each)).sort()) {
      documents.push([name.replace(YAML_FILE, '').replaceAll(sep, '/'), await this.document(join(path, name))]);
    }
    return documents;
  }

  private attempt<Result>(path: string, reading: Promise<Result>): Promise<Result | undefined> {
    return reading.catch((error: Error) => {
      this.problems.addToFile(path, `This cannot be read: ${error.message}`);
      return undefined;
    });
  }
}
