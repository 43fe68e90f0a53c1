import { type Alias, isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { unknownName } from '../../values/nearest.js';
import { DefinitionError } from '../definition-error.js';
import { isMapping, type Key, type Problems, type WrittenOrigin } from './place.js';
import { type SourceFile, WrittenScalar } from './written-scalar.js';

const MAX_VALUES = 100_000;
const MAX_CHARACTERS = 4 * 1024 * 1024;
const MAX_DEPTH = 64;

interface Located {
  readonly value: unknown;
  readonly origin: WrittenOrigin;
}

/** Turns YAML's nodes into plain data, expanding aliases and merge keys, and refusing what YAML would alter. */
export class YamlTree {
  private readonly anchors = new Map<string, ParsedNode>();
  /** An anchor's name may be used again, so an alias keeps the meaning that it had where it was first met. */
  private readonly targets = new Map<ParsedNode, ParsedNode>();
  private readonly met = new Set<ParsedNode>();
  private values = 0;
  private characters = 0;
  private sound = true;

  constructor(
    private readonly file: SourceFile,
    private readonly problems: Problems,
  ) {}

  /** Undefined where the data is not what its writer meant, so that checking it further would mislead. */
  read(top: ParsedNode | null): Located | undefined {
    if (top === null) return { value: null, origin: { location: this.file.locate(0) } };

    try {
      const located = this.node(top, 0);
      return this.sound ? located : undefined;
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error;
      for (const { location, message } of error.problems) this.problems.add(location, message);
      return undefined;
    }
  }

  /** What an alias stood for when it was read. */
  targetOf(alias: Alias.Parsed): ParsedNode | undefined {
    return this.targets.get(alias);
  }

  private node(node: ParsedNode, depth: number): Located {
    const location = this.file.locate(node.range[0]);
    if (isScalar(node)) this.characters += node.range[1] - node.range[0];

    if (depth > MAX_DEPTH) {
      throw new DefinitionError([{ location, message: `This is nested over ${MAX_DEPTH} deep, or holds itself.` }]);
    }
    if (++this.values > MAX_VALUES || this.characters > MAX_CHARACTERS) {
      const message = 'With its aliases written out, this file is past the limit of 100,000 values or 4 MiB.';
      throw new DefinitionError([{ location, message }]);
    }

    if (isAlias(node)) return this.alias(node, depth);
    if (node.anchor && !this.met.has(node)) {
      this.met.add(node);
      this.anchors.set(node.anchor, node);
    }
    if (node.tag && node.tag !== 'tag:yaml.org,2002:str') {
      this.refuse(node, `YAML reads "${node.tag}" as a tag and drops it. Write NOT for "!", or quote a text.`);
    }

    if (isScalar(node)) return this.scalar(node);
    if (isMap(node)) return this.mapping(node, depth);

    const items = isSeq(node) ? node.items.map((item) => this.node(item, depth + 1)) : [];
    const children = new Map<Key, WrittenOrigin>(items.map((item, index) => [index, item.origin]));
    return { value: items.map((item) => item.value), origin: { location, children } };
  }

  private alias(alias: Alias.Parsed, depth: number): Located {
    const target = this.targets.get(alias) ?? this.anchors.get(alias.source);

    if (target === undefined) {
      this.refuse(alias, unknownName('anchor', alias.source, this.anchors.keys()));
      return { value: {}, origin: { location: this.file.locate(alias.range[0]) } };
    }
    this.targets.set(alias, target);
    return this.node(target, depth);
  }

  private scalar(node: Scalar.Parsed): Located {
    const scalar = new WrittenScalar(node, this.file);
    const origin = { location: this.file.locate(node.range[0]), scalar };

    if (typeof node.value === 'number' && !scalar.isPlainNumber) {
      if (!Number.isFinite(node.value)) this.sound = false;
      this.problems.add(
        origin.location,
        `YAML reads ${scalar.text} as the number ${node.value}. Write a number in plain digits, and a text in quotes: ` +
          `{ value: "${scalar.text}" } where a formula is expected.`,
      );
    }
    return { value: node.value, origin };
  }

  private mapping(node: YAMLMap.Parsed, depth: number): Located {
    const entries = new Map<string, Located>();
    const ownNames = new Set<string>();

    for (const { key, value } of node.items) {
      if (value === null) {
        this.refuseLoneKey(node, key);
        break;
      }
      if (!isScalar(key) || key.source === '__proto__') {
        this.refuse(key, 'This cannot be a key. If it is part of a text or a formula, quote the whole value.');
        continue;
      }

      // The key's own text, so that a column named 007 or null keeps its name.
      const name = key.source;
      const { value: data, origin } = this.node(value, depth + 1);

      if (name === '<<' && key.type === 'PLAIN') {
        this.merge(entries, { value: data, origin }, value);
      } else {
        if (ownNames.has(name)) this.refuse(key, `The key "${name}" stands twice in this mapping.`);
        ownNames.add(name);
        entries.set(name, { value: data, origin: { ...origin, keyLocation: this.file.locate(key.range[0]) } });
      }
    }

    const children = new Map<Key, WrittenOrigin>([...entries].map(([name, entry]) => [name, entry.origin]));
    const value = Object.fromEntries([...entries].map(([name, entry]) => [name, entry.value]));
    return { value, origin: { location: this.file.locate(node.range[0]), children } };
  }

  /** A mapping's own keys win over merged ones, and earlier merged ones over later. */
  private merge(entries: Map<string, Located>, merged: Located, node: ParsedNode): void {
    for (const { value, origin } of Array.isArray(merged.value) ? childrenOf(merged).values() : [merged]) {
      if (!isMapping(value)) this.refuse(node, '"<<" merges a mapping, or a list of mappings.');

      for (const [name, entry] of childrenOf({ value, origin })) {
        if (!entries.has(name)) entries.set(name, entry);
      }
    }
  }

  private refuseLoneKey(mapping: YAMLMap.Parsed, key: ParsedNode): void {
    const before = mapping.items[mapping.items.findIndex((pair) => pair.key === key) - 1]?.value;
    const text = this.file.text.slice(key.range[0], key.range[1]);

    if (/^\w+:\S/.test(text)) {
      this.refuse(key, `YAML needs a space after the colon in "${text}".`);
    } else if (isScalar(before)) {
      this.refuse(
        before,
        `Within { }, YAML ends this value at the comma before "${text}". Put it all in double quotes.`,
      );
    } else {
      this.refuse(
        mapping,
        `YAML reads {${text}} as a mapping. Quote a text, as in "{${text}}", or give the key a value.`,
      );
    }
  }

  private refuse(node: ParsedNode, message: string): void {
    this.sound = false;
    this.problems.add(this.file.locate(node.range[0]), message);
  }
}

function childrenOf({ value, origin }: Located): Map<string, Located> {
  const children = [...(origin.children ?? [])];
  return new Map(
    children.map(([key, child]) => [String(key), { value: Reflect.get(Object(value), key), origin: child }]),
  );
}
