import { isNode, visit } from 'yaml';
import { isSamePath, isStepPath, listAt, startsWith } from '../paths.js';
import type { Edit, JsonSchema, Path } from '../protocol.js';
import { schemasAt } from '../schema-paths.js';
import { EditRefused } from './edit-refused.js';
import type { Splice } from './entry-lines.js';
import { rename, renamesForCopy, renumber } from './follow.js';
import { referencesIn } from './references.js';
import { Splicer } from './splicer.js';
import { Bare } from './write-value.js';
import { parseText } from './yaml-text.js';

/** The formulas that YAML reads as the same value when they stand bare. */
const BARE_FORMULAS = { number: /^-?(0|[1-9]\d{0,99})(\.\d+)?$/, boolean: /^(true|false|TRUE|FALSE)$/ };

/** Makes each edit in turn. Each touches only its own lines, and those that refer to what it changes. */
export function applyEdits(text: string, edits: readonly Edit[], schema: JsonSchema): string {
  const yaml = parseText(text);
  if (yaml.data === undefined) throw new EditRefused('This is not valid YAML. Mend the text first.');
  return edits.reduce(applyEdit, new Splicer(yaml, schema)).yaml.text;
}

function applyEdit(file: Splicer, edit: Edit): Splicer {
  const { at } = edit;

  switch (edit.kind) {
    case 'set':
      return set(file, at, edit.value);
    case 'setFormula': {
      const takes = (type: string) => schemasAt(file.schema, at).some((each) => [each.type].flat().includes(type));
      const isBare = Object.entries(BARE_FORMULAS).some(([type, form]) => form.test(edit.formula) && takes(type));
      return set(file, at, isBare ? new Bare(edit.formula) : edit.formula);
    }
    case 'remove':
      return file.yaml.valueAt(at) === undefined ? file : remove(file, at);
    case 'insert': {
      const ready = makeRoom(file, at);
      return ready.after([ready.insert(at, edit.value)]);
    }
    case 'move':
      return move(file, at, edit.to);
    case 'copy':
      return copy(file, at);
    case 'rename':
      return rename(file, at, edit.name);
  }
}

function set(file: Splicer, at: Path, value: unknown): Splicer {
  if (value === undefined) return applyEdit(file, { kind: 'remove', at });
  if (file.yaml.valueAt(at) === value) return file;

  const result = file.after([file.set(at, value)]);
  // A block of text takes in a comment below it that is indented as deeply.
  const isSwallowing = typeof value === 'string' && result.yaml.valueAt(at) !== value;
  return isSwallowing ? file.after([file.set(at, new Bare(JSON.stringify(value)))]) : result;
}

function remove(file: Splicer, at: Path): Splicer {
  let ready = file;

  if (isSamePath(at.slice(0, -1), ['source', 'fields'])) {
    ready = renumber(file, at.slice(0, -1), () => undefined);
  } else if (isStepPath(at) && at[0] === 'tasks') {
    const links = referencesIn(file.yaml.data, file.schema).filter(
      ({ target, within }) => !within && isSamePath(target ?? [], at),
    );
    for (const link of links.reverse()) ready = ready.after([ready.remove(link.at.slice(0, 4))]);
  } else {
    ready = reorder(file, at.slice(0, -1), (order) => order.filter((index) => index !== at.at(-1)));
  }
  return ready.after([ready.remove(at)]);
}

function move(file: Splicer, at: Path, to: Path): Splicer {
  const [list, from, index] = [at.slice(0, -1), Number(at.at(-1)), Number(to.at(-1))];
  const staysInList = isSamePath(list, to.slice(0, -1));
  if (staysInList && (index === from || index === from + 1)) return file;
  if (startsWith(to, at)) throw new EditRefused('A step cannot be moved into itself.');

  const ready = reorder(staysInList ? file : makeRoom(file, to), list, (order) => {
    const others = order.filter((each) => each !== from);
    return staysInList ? others.toSpliced(index > from ? index - 1 : index, 0, from) : others;
  });
  return ready.after([ready.insertCopy(at, to), ready.remove(at)]);
}

function copy(file: Splicer, at: Path): Splicer {
  const to = [...at.slice(0, -1), Number(at.at(-1)) + 1];
  const ready = makeRoom(file, to);
  return ready.after([ready.insertCopy(at, to, [...anchorsIn(ready, at), ...renamesForCopy(ready, at)])]);
}

/** Removes the anchors of a copy, which would otherwise take over the aliases below it. */
function anchorsIn(file: Splicer, at: Path): Splice[] {
  const { text } = file.yaml;
  const splices: Splice[] = [];

  visit(file.own(at).node, (_, node) => {
    if (!isNode(node) || !node.anchor) return;
    const from = text.lastIndexOf(`&${node.anchor}`, node.range?.[0]);
    splices.push({ from: text[from - 1] === ' ' ? from - 1 : from, to: from + node.anchor.length + 1, text: '' });
  });
  return splices;
}

function makeRoom(file: Splicer, at: Path): Splicer {
  return reorder(file, at.slice(0, -1), (order) => order.toSpliced(Number(at.at(-1)), 0, -1));
}

/** Readies the numbered jumps of a list of steps for a new order, which is given as the old indexes. */
function reorder(file: Splicer, list: Path, change: (order: number[]) => number[]): Splicer {
  if (!isStepPath([...list, 0])) return file;

  const order = change([...listAt(file.yaml.data, list).keys()]);
  const numberOf = (path: Path = []) => order.indexOf(Number(path[list.length])) + 1 || undefined;
  return renumber(file, list, ({ at, target }) => numberOf(at) && numberOf(target));
}
