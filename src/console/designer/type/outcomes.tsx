import { useState } from 'react';
import type { RuleDescription } from '../../../admin/types/describe-type.js';
import { jumpTargets } from '../../../designer/jump-targets.js';
import { listAt } from '../../../designer/paths.js';
import type { Edit, Path } from '../../../designer/protocol.js';
import { schemasAt } from '../../../designer/schema-paths.js';
import { useDesign } from '../design.js';
import { FormulaInput } from '../forms/formula-input.js';
import { AnchorNote, Findings, focusNext, useValue } from '../forms/inputs.js';
import { descriptionOf } from '../forms/schema.js';
import { asMapping } from '../paths.js';
import { wordsFor } from './rule-words.js';
import { rulesOf } from './steps.js';

type Outcome = RuleDescription['outcome'];
type Mapping = Readonly<Record<string, unknown>>;

const ORDER: readonly Outcome[] = ['zero', 'one', 'many', 'failure'];
const ACTION_KEYS = ['then', 'goto', 'endJob'];
const COLUMNS = ['Outcome', 'Then', 'Log', 'Transaction'];
/** Until a list is about to open. Hundreds of options in each would take a quarter of the time to show a step. */
const JUMPS_AT_FIRST = 30;

/** What follows each of a step's four outcomes. */
export function Outcomes({ at }: { at: Path }) {
  return (
    <fieldset className="field" aria-label="Flow control">
      <div className="field-head">
        <b>Flow control</b>
        <small>What follows if it finds or writes so many rows, or fails.</small>
      </div>
      <table className="outcomes">
        <thead>
          <tr>
            {COLUMNS.map((column) => (
              <th key={column} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        {ORDER.map((outcome) => (
          <OutcomeRow key={outcome} step={at} outcome={outcome} />
        ))}
      </table>
      <small>Defaults are in italics. Logging rejects the row, unless the job is to run it again.</small>
      <AnchorNote at={[...at, 'on']} />
      <Findings at={[...at, 'on']} />
    </fieldset>
  );
}

function OutcomeRow({ step: stepAt, outcome }: { step: Path; outcome: Outcome }) {
  const { yaml, schema, trial, edit } = useDesign();
  const [jumpCount, setJumpCount] = useState(JUMPS_AT_FIRST);
  const listAllJumps = () => setJumpCount(Number.POSITIVE_INFINITY);
  const step = asMapping(yaml.valueAt(stepAt));
  const on = asMapping(step.on);
  const siblings = listAt(yaml.data, stepAt.slice(0, -1)).map((each) => String(asMapping(each).name));

  const isInherited = outcome !== 'failure' && !on[outcome] && Boolean(on.success);
  const own = [...stepAt, 'on', outcome];
  const at = isInherited ? [...stepAt, 'on', 'success'] : own;
  const { value, isFixed } = useValue({ at });
  const spec = asMapping(value);
  const without = (keys: readonly string[]) =>
    Object.fromEntries(Object.entries(spec).filter(([key]) => !keys.includes(key)));

  /** The rule as it would be if these keys were left to their defaults. */
  function ruleWithout(keys: readonly string[]): RuleDescription {
    const { [outcome]: _, ...otherRules } = on;
    const rest = without(keys);
    const changed: Mapping = Object.keys(rest).length > 0 || isInherited ? { ...on, [outcome]: rest } : otherRules;
    return rulesOf({ ...step, on: changed }, siblings).find((rule) => rule.outcome === outcome) as RuleDescription;
  }

  /** Puts some keys in the place of others. An outcome that `success` stood for gets a rule of its own. */
  function replace(keys: readonly string[], given: Mapping): void {
    if (isInherited) return void edit({ kind: 'set', at: own, value: { ...without(keys), ...given } });

    const sets = Object.entries(given).map(([key, value]): Edit => ({ kind: 'set', at: [...own, key], value }));
    const removals = keys.filter((key) => !(key in given)).map((key): Edit => ({ kind: 'remove', at: [...own, key] }));
    edit(...sets, ...removals);
  }

  const valuesOf = (key: string) => schemasAt(schema, [...own, key]).flatMap((form) => (form.enum ?? []) as string[]);
  const isInLoop = stepAt.length > 2;
  const actions = [
    ...valuesOf('then').flatMap((then) => (then === 'nextItem' && !isInLoop ? [] : { then })),
    ...jumpTargets(yaml.data, stepAt)
      .slice(0, jumpCount)
      .map((goto) => ({ goto })),
    ...valuesOf('endJob').map((endJob) => ({ endJob })),
  ];
  const logs = [{ log: true }, { log: false }, { log: typeof spec.log === 'string' ? spec.log : '' }];
  const transactions = valuesOf('transaction').map((transaction) => ({ transaction }));

  function choice(label: string, keys: readonly string[], options: readonly Mapping[], byDefault: Mapping) {
    const key = keys.find((each) => spec[each] !== undefined);
    const current = key === undefined ? '' : wordsFor({ [key]: spec[key] });

    function choose(words: string): void {
      const chosen = options.find((option) => wordsFor(option) === words) ?? {};
      if (chosen.log === '') focusNext([...own, 'log']);
      replace(keys, chosen);
    }

    return (
      <td>
        <select
          aria-label={`${label} on ${outcome}`}
          className={current === '' ? 'default' : undefined}
          title={current || `${wordsFor(byDefault)}, by default`}
          value={current}
          disabled={isFixed}
          onFocus={listAllJumps}
          onPointerDown={listAllJumps}
          onChange={({ target }) => choose(target.value)}
        >
          <optgroup label="By default">
            <option value="">{wordsFor(byDefault)}</option>
          </optgroup>
          <optgroup label="Always">
            {[...new Set([...options.map(wordsFor), current])].filter(Boolean).map((words) => (
              <option key={words}>{words}</option>
            ))}
          </optgroup>
        </select>
      </td>
    );
  }

  const isTaken = trial.row?.steps.some((visit) => visit.step === step.name && visit.outcome === outcome);

  return (
    <tbody className={isTaken ? 'taken' : undefined}>
      <tr>
        <th scope="row" title={`${descriptionOf(schema, own)}${isTaken ? ' The sample ends so.' : ''}`}>
          {outcome}
          {isInherited && <small>as success</small>}
        </th>
        {choice('Action', ACTION_KEYS, actions, { then: ruleWithout(ACTION_KEYS).action })}
        {choice('Log', ['log'], logs, { log: ruleWithout(['log']).log })}
        {choice('Transaction', ['transaction'], transactions, {
          transaction: ruleWithout(['transaction']).transaction,
        })}
      </tr>
      <tr>
        <td colSpan={COLUMNS.length} className="control">
          {typeof spec.log === 'string' && (
            <FormulaInput at={[...at, 'log']} label={`Log text on ${outcome}`} isTemplate isKept />
          )}
          <AnchorNote at={at} />
          {[at, ...Object.keys(spec).map((key) => [...at, key])].map((path) => (
            <Findings key={path.join()} at={path} />
          ))}
        </td>
      </tr>
    </tbody>
  );
}
