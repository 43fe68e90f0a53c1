import type { WrittenScalar } from '../../definition/document/written-scalar.js';
import { groupBy } from '../../util/group-by.js';
import { freeName, isSamePath, isStepPath, namedIn, startsWith } from '../paths.js';
import type { Path } from '../protocol.js';
import { EditRefused } from './edit-refused.js';
import { type Splice, spliced } from './entry-lines.js';
import { type Reference, referencesIn } from './references.js';
import type { Splicer } from './splicer.js';

/** A reference, and the name or number that it is to give. */
type Change = readonly [reference: Reference, to: string | number];

/** Renames a step, a task, the `as` or `index` of a loop, or a key, together with all that refers to it. */
export function rename(file: Splicer, at: Path, name: string): Splicer {
  const { yaml, schema } = file;
  const isLoopName = isStepPath(at.slice(0, -1)) && (at.at(-1) === 'as' || at.at(-1) === 'index');
  const valuePath = isStepPath(at) ? [...at, 'name'] : isLoopName ? at : undefined;
  const old = valuePath ? yaml.valueAt(valuePath) : at.at(-1);
  if (name === old) return file;
  if (!valuePath) file.own(at);

  const renamed = valuePath ? at : [...at.slice(0, -1), name];
  const steps = isStepPath(at) ? namedIn(yaml.data, at.slice(0, 1)) : [];
  if (name === '') throw new EditRefused('A name cannot be empty.');
  if (steps.some((step) => step.name === name) || (!valuePath && yaml.valueAt(renamed) !== undefined)) {
    throw new EditRefused(`The name "${name}" is taken.`);
  }

  const before = referencesIn(yaml.data, schema);
  const changes = before
    .filter(({ target, isNumbered }) => target && isSamePath(target, at) && !isNumbered)
    .map((reference): Change => [reference, name]);

  const result = file.after([
    valuePath ? file.set(valuePath, name) : file.renameKey(at, name),
    ...respell(file, changes),
  ]);
  if (isStepPath(at)) return result;

  // A loop's element hides a field of its name, and a field is also found by a loose spelling.
  const moved = (path: Path) => (startsWith(path, at) ? [...renamed, ...path.slice(at.length)] : path);
  const after = referencesIn(result.yaml.data, schema);
  const lost = before.find(({ target }, index) => target && !isSamePath(moved(target), after[index]?.target ?? []));
  if (lost && (changes.length > 0 || isLoopName || at[0] === 'source')) {
    throw new EditRefused(`With the name "${name}", the formula at ${lost.at.join('.')} would read something else.`);
  }
  return result;
}

/** Gives a step, and the steps within it, names that are free. Only what refers to them from within it follows. */
export function renamesForCopy(file: Splicer, at: Path): Splice[] {
  const { yaml, schema } = file;
  const steps = namedIn(yaml.data, at.slice(0, 1));
  const taken = steps.map(({ name }) => name);
  const inner = referencesIn(yaml.data, schema).filter(
    (each) => startsWith(each.at, at) && !each.isNumbered && !yaml.anchorOf(each.at),
  );
  const changes: Change[] = [];

  const names = steps
    .filter((step) => isStepPath(at) && startsWith(step.at, at))
    .map((step) => {
      const name = freeName(step.name, taken);
      taken.push(name);
      for (const each of inner) if (isSamePath(each.target ?? [], step.at)) changes.push([each, name]);
      return file.set([...step.at, 'name'], name);
    });
  return [...names, ...respell(file, changes)];
}

/**
 * Keeps each `goto: 3`, `GOTOSTEP(3)` and `S3` true to its target, ahead of a change to the order of steps or fields.
 *
 * @param numberOf gives the new number, or undefined to have the target named instead
 */
export function renumber(file: Splicer, list: Path, numberOf: (reference: Reference) => number | undefined): Splicer {
  const changes = referencesIn(file.yaml.data, file.schema).flatMap((reference): Change[] => {
    const { target, isNumbered } = reference;
    if (!target || !isNumbered || !isSamePath(target.slice(0, -1), list)) return [];

    const number = numberOf(reference);
    const name = isStepPath(target) ? file.yaml.valueAt([...target, 'name']) : target.at(-1);
    return number === Number(target.at(-1)) + 1 ? [] : [[reference, number ?? String(name)]];
  });
  return changes.length > 0 ? file.after(respell(file, changes)) : file;
}

function respell(file: Splicer, changes: readonly Change[]): Splice[] {
  const { yaml } = file;
  // Through aliases, one scalar is met at several paths.
  const byNode = groupBy(changes, ([{ at, isKey }]) => (isKey ? yaml.find(at)?.key : yaml.nodeAt(at)));

  return [...byNode.values()].flatMap((all) => {
    const [{ at, isKey, within }, to] = all[0] as Change;
    if (isKey) return file.renameKey(at, String(to));
    if (!within) return file.rewrite(at, to);

    const parts = new Map(
      all.flatMap(([{ within: part }, name]) =>
        part
          ? [[part.from, { ...part, text: typeof name === 'number' ? String(name) : part.spell(name) }] as const]
          : [],
      ),
    );
    const splices = [...parts.values()];

    const scalar = yaml.scalarAt(at) as WrittenScalar;
    const inPlace = splices.map(({ from, to, text }) => ({
      from: scalar.fileOffset(from),
      to: scalar.fileOffset(to - 1) + 1,
      text,
    }));
    const needsNoQuoting = ({ from, to, text }: Splice) => /^[\w$]+$/.test(yaml.text.slice(from, to) + text);
    if ((!scalar.isPlain && !scalar.isQuoted) || inPlace.every(needsNoQuoting)) return inPlace;

    return file.rewrite(at, spliced(String(yaml.valueAt(at)), splices));
  });
}
