import { declaredName, findLocal } from '../../formula/access.js';
import { parse, splitTemplate } from '../../formula/parse.js';
import { readToken, spellName } from '../../formula/tokens.js';
import { childrenOf, FormulaError, type Node } from '../../formula/tree.js';
import { isStepPath, listAt, namedIn, valueAt } from '../paths.js';
import type { JsonSchema, Path } from '../protocol.js';
import { textsWithRoles } from '../schema-paths.js';

const FIELDS = ['source', 'fields'];

/** A place where a file names one of its own steps, tasks, fields, variables or loop names. */
export interface Reference {
  /** The value that holds it. */
  readonly at: Path;
  /** Where the name is declared. Undefined if nowhere. */
  readonly target: Path | undefined;
  /** It gives a position in place of a name, as `goto: 3` and `S3` do. */
  readonly isNumbered?: boolean;
  readonly isKey?: boolean;
  /** Its stretch of a formula, and how a name is written there. With none, it is the whole value. */
  readonly within?: { readonly from: number; readonly to: number; readonly spell: (name: string) => string };
}

/** The loop names in scope: where each is declared, and where its element's fields are. */
type Locals = ReadonlyMap<string, { readonly declared: Path; readonly shape?: Path | undefined }>;

let last: { readonly data: unknown; readonly schema: JsonSchema; readonly references: Reference[] } | undefined;

/** Works on the data alone, so that a file with errors has its references too. A formula that does not parse has none. */
export function referencesIn(data: unknown, schema: JsonSchema): readonly Reference[] {
  // One edit may ask several times.
  if (!last || last.data !== data || last.schema !== schema)
    last = { data, schema, references: findReferences(data, schema) };
  return last.references;
}

function findReferences(data: unknown, schema: JsonSchema): Reference[] {
  const named = [...namedIn(data, ['steps']), ...namedIn(data, ['tasks'])];
  const steps = new Map(named.toReversed().map(({ name, at }) => [name, at]));
  const keysAt = (path: Path) => Object.keys(Object(valueAt(data, path)));
  const fieldNames = keysAt(FIELDS);
  const fields = fieldNames.map((name) => ({ name }));

  function fieldIn(mapping: Path, name: string): Path | undefined {
    const declared = declaredName(name, keysAt(mapping));
    return declared === undefined ? undefined : [...mapping, declared];
  }

  function localNamed(name: string, locals: Locals) {
    const slots = new Map([...locals.keys()].map((each, slot) => [each, { slot }]));
    return [...locals.values()][findLocal(name, { timezone: '', locals: slots, fields })?.slot ?? -1];
  }

  /** The declaration of the field that a part of a formula gives. */
  function fieldOf(node: Node, locals: Locals): Path | undefined {
    if (node.kind === 'name') {
      const local = localNamed(node.name, locals);
      const numbered = fieldNames[Number(/^s(\d+)$/i.exec(node.name)?.[1]) - 1];
      return local
        ? local.shape
        : (fieldIn(FIELDS, node.name) ?? (numbered === undefined ? undefined : [...FIELDS, numbered]));
    }

    let object = 'object' in node ? fieldOf(node.object, locals) : undefined;
    if (!object || node.kind !== 'member') return object && [...object, 'list'];
    while (valueAt(data, [...object, 'list'])) object = [...object, 'list'];
    return fieldIn([...object, 'fields'], node.name);
  }

  function localsAt(at: Path): Locals {
    const locals = new Map<string, { declared: Path; shape?: Path | undefined }>();

    for (let length = 2; at[length] === 'steps'; length += 2) {
      const loop = at.slice(0, length);
      const { forEach, as = 'item', index } = Object(valueAt(data, loop));
      const [list] = treesOf(String(forEach), 'formula');
      const shape = list && fieldOf(list, locals);

      locals.set(as, { declared: [...loop, 'as'], shape: shape && [...shape, 'list'] });
      if (index !== undefined) locals.set(index, { declared: [...loop, 'index'] });
    }
    return locals;
  }

  function jump(at: Path, to: unknown): Reference {
    if (typeof to !== 'number') return { at, target: steps.get(String(to)) };

    const list = at.slice(
      0,
      at.findLastIndex((_, index) => isStepPath(at.slice(0, index + 1))),
    );
    return { at, target: listAt(data, list)[to - 1] ? [...list, to - 1] : undefined, isNumbered: true };
  }

  function inTree(node: Node, at: Path, text: string, locals: Locals): Reference[] {
    const inner = childrenOf(node).flatMap((child) => inTree(child, at, text, locals));
    const here = ({ offset }: Node, reference: Omit<Reference, 'at'>): Reference[] => {
      const { kind, end } = readToken(text, offset);
      const spell = (name: string) => spellName(name, kind === 'number' ? 'text' : kind);
      return [...inner, { ...reference, at, within: { from: offset, to: end, spell } }];
    };

    switch (node.kind) {
      case 'dollar':
        return here(node, { target: steps.get(node.name) });
      case 'variable':
        return here(node, { target: ['variables', node.name] });
      case 'member':
        return here(node, { target: fieldOf(node, locals) });
      case 'name': {
        const declared = localNamed(node.name, locals)?.declared;
        return here(node, {
          target: declared ?? fieldOf(node, locals),
          isNumbered: !declared && !fieldIn(FIELDS, node.name),
        });
      }
      case 'call': {
        const [step] = node.args;
        return node.name.toUpperCase() === 'GOTOSTEP' && step?.kind === 'literal'
          ? here(step, jump(at, step.value))
          : inner;
      }
      default:
        return inner;
    }
  }

  const inTexts = textsWithRoles(data, schema).flatMap(({ at, text, role }): Reference[] => {
    if (role === 'step' || role === 'task') return [jump(at, text)];
    if (role === 'fieldOrFormula' && fieldNames.includes(text)) return [{ at, target: [...FIELDS, text] }];
    return treesOf(text, role).flatMap((tree) => inTree(tree, at, text, localsAt(at)));
  });

  const others = named.flatMap(({ at }): Reference[] => [
    ...keysAt([...at, 'assign']).map((name) => ({
      at: [...at, 'assign', name],
      target: ['variables', name],
      isKey: true,
    })),
    ...keysAt([...at, 'on']).flatMap((outcome) => {
      const path = [...at, 'on', outcome, 'goto'];
      return typeof valueAt(data, path) === 'number' ? jump(path, valueAt(data, path)) : [];
    }),
  ]);
  return [...inTexts, ...others];
}

const FORMULAS_REMEMBERED = 5000;
const parsed = new Map<string, Node[]>();

/** An edit leaves nearly every formula of a file as it was, so their trees are kept. */
function treesOf(text: string, role: string): Node[] {
  const key = `${role} ${text}`;
  if (parsed.size > FORMULAS_REMEMBERED) parsed.clear();
  if (!parsed.has(key)) parsed.set(key, parseTrees(text, role));
  return parsed.get(key) as Node[];
}

function parseTrees(text: string, role: string): Node[] {
  try {
    if (role === 'template') return splitTemplate(text);
    return role === 'formula' || role === 'fieldOrFormula' ? [parse(text)] : [];
  } catch (error) {
    if (error instanceof FormulaError) return [];
    throw error;
  }
}
