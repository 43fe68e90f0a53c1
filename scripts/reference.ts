import { jsonSchemaOf, SCHEMA_KINDS } from '../src/definition/json-schema.js';

interface Schema {
  readonly $ref?: string;
  readonly type?: string | readonly string[];
  readonly description?: string;
  readonly enum?: readonly unknown[];
  readonly anyOf?: readonly Schema[];
  readonly allOf?: readonly Schema[];
  readonly items?: Schema;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly additionalProperties?: Schema | boolean;
  readonly required?: readonly string[];
  readonly definitions?: Readonly<Record<string, Schema>>;
}

const WORDS: Readonly<Record<string, string>> = { string: 'text', integer: 'whole number' };

const INTRODUCTION = `# Reference of keys

Every key of every kind of file. \`npm run reference\` writes this page from the schemas that check your files.
[Formulas](formulas.md) lists the functions. In a path, \`[]\` is an element of a list and \`*\` is a name of yours.
`;

/** The text of docs/reference/keys.md. */
export function reference(): string {
  const headings = new Map<string, string>();
  return [INTRODUCTION, ...SCHEMA_KINDS.flatMap((kind) => sectionsOf(kind, jsonSchemaOf(kind), headings))].join('\n');
}

/** @param headings of the mappings that have a table already, by their content, so that each has only one */
function sectionsOf(kind: string, root: Schema, headings: Map<string, string>): string[] {
  const waiting: [path: string, schema: Schema][] = [];

  function resolve(schema: Schema): Schema {
    const { $ref } = schema.allOf?.[0] ?? schema;
    if ($ref === undefined) return schema;
    return $ref === '#' ? root : (root.definitions?.[$ref.split('/').at(-1) as string] as Schema);
  }

  function linkTo(schema: Schema, path: string): string {
    const content = JSON.stringify(schema.properties, (key, value) => (key === '$ref' ? '' : value));
    if (!headings.has(content)) waiting.push([path, schema]);

    const heading = headings.get(content) ?? path;
    headings.set(content, heading);
    return `[mapping](#${heading.toLowerCase().replace(/\W/g, '')})`;
  }

  function kindsOf(written: Schema, path: string): string[] {
    const schema = resolve(written);
    const { anyOf, items, additionalProperties: values, type = 'anything' } = schema;

    if (anyOf) return anyOf.flatMap((each) => kindsOf(each, path));
    if (schema.enum) return schema.enum.map((value) => `\`${value}\``);
    if (schema.properties) return [linkTo(schema, path)];
    if (items) return [`list of ${grouped(kindsOf(items, `${path}[]`))}`];
    if (typeof values === 'object') return [`names to ${grouped(kindsOf(values, `${path}.*`))}`];
    return [type].flat().map((name) => WORDS[name] ?? name);
  }

  linkTo(root, kind);
  const sections: string[] = [];

  for (const [path, { properties = {}, required = [] }] of waiting) {
    const rows = Object.entries(properties).map(([key, schema]) => {
      const kinds = [...new Set(kindsOf(schema, `${path}.${key}`))].join(', ');
      const meaning = (schema.description ?? resolve(schema).description ?? '').replace(/[|$*<]/g, '\\$&');
      return `| \`${key}\`${required.includes(key) ? ' (required)' : ''} | ${kinds} | ${meaning} |`;
    });
    sections.push(
      `${path === kind ? '##' : '###'} \`${path}\`\n\n| Key | Value | Meaning |\n|---|---|---|\n${rows.join('\n')}\n`,
    );
  }
  return sections;
}

function grouped(kinds: readonly string[]): string {
  const distinct = [...new Set(kinds)];
  return distinct.length > 1 ? `(${distinct.join(', ')})` : distinct.join();
}
