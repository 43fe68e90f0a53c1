import { readdir, readFile } from 'node:fs/promises';
import { join, relative, sep } from 'node:path';
import type { Document, Problems } from '../document/place.js';
import { readYaml } from '../document/read-yaml.js';

const YAML_FILE = /\.ya?ml$/i;

/** Editors, macOS and Kubernetes keep copies under names that start with a dot. */
const HIDDEN = /(^|[\\/])\./;

/** Whether the loader reads a file, given its path within the folder. One that leads out of it starts with a dot. */
export function isYamlFile(path: string): boolean {
  return YAML_FILE.test(path) && !HIDDEN.test(path);
}

/** For looking at a folder while it is edited, and while its code is running already. */
export interface Preview {
  /** Texts to read in place of files, by their paths. The files need not exist. */
  readonly drafts: ReadonlyMap<string, string>;
  /** Subfolders of which only the drafts are read. */
  readonly skipped?: readonly string[];
}

/** The files of a config folder. What cannot be read is reported as a problem. */
export class ConfigFolder {
  /** The YAML files that have been read, by their paths. */
  readonly read = new Map<string, Document | undefined>();

  private constructor(
    readonly dir: string,
    private readonly names: readonly string[],
    readonly problems: Problems,
    readonly preview: Preview | undefined,
  ) {}

  static async open(dir: string, problems: Problems, preview?: Preview): Promise<ConfigFolder> {
    const names = await readdir(dir).catch((error: NodeJS.ErrnoException) => {
      const missing = 'There is no such config folder. Name one with --config, or make one with "rowgate init".';
      problems.addToFile(dir, error.code === 'ENOENT' ? missing : `This cannot be read: ${error.message}`);
      return [];
    });
    return new ConfigFolder(dir, names, problems, preview);
  }

  /** The path of the one file that has any of these names. */
  find(...alternatives: readonly string[]): string | undefined {
    const [first, second] = alternatives.filter((name) => this.names.includes(name));

    if (second) this.problems.addToFile(join(this.dir, second), `There is also ${first}. Keep one of the two.`);
    return first && join(this.dir, first);
  }

  async text(path: string): Promise<string | undefined> {
    const draft = this.preview?.drafts.get(path);
    if (draft !== undefined) return draft;

    const bytes = await this.attempt(path, readFile(path));
    return bytes && new TextDecoder().decode(bytes);
  }

  async document(path: string): Promise<Document | undefined> {
    const text = await this.text(path);
    this.read.set(path, text === undefined ? undefined : readYaml(text, path, this.problems));
    return this.read.get(path);
  }

  /** The YAML files in and below a subfolder, by name. One that cannot be read is undefined. */
  async documents(subfolder: string): Promise<(Document | undefined)[]> {
    return (await this.namedDocuments(subfolder)).map(([, document]) => document);
  }

  /** The same, each with its path from the subfolder, less the extension. */
  async namedDocuments(subfolder: string): Promise<[name: string, document: Document | undefined][]> {
    const documents: [string, Document | undefined][] = [];

    for (const name of await this.yamlFiles(subfolder)) {
      documents.push([
        name.replace(YAML_FILE, '').replaceAll(sep, '/'),
        await this.document(join(this.dir, subfolder, name)),
      ]);
    }
    return documents;
  }

  /** Their paths from the subfolder, in order. */
  async yamlFiles(subfolder: string): Promise<string[]> {
    const path = join(this.dir, subfolder);
    const isRead = this.find(subfolder) && !this.preview?.skipped?.includes(subfolder);
    const saved = isRead ? await this.attempt(path, readdir(path, { recursive: true })) : [];
    const drafts = [...(this.preview?.drafts.keys() ?? [])].map((draft) => relative(path, draft));

    return [...new Set([...(saved ?? []), ...drafts])].filter(isYamlFile).sort();
  }

  private attempt<Result>(path: string, reading: Promise<Result>): Promise<Result | undefined> {
    return reading.catch((error: Error) => {
      this.problems.addToFile(path, `This cannot be read: ${error.message}`);
      return undefined;
    });
  }
}
