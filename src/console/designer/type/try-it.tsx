import { history, historyKeymap } from '@codemirror/commands';
import { keymap } from '@codemirror/view';
import { namedIn } from '../../../designer/paths.js';
import type { RowTrace } from '../../../origins/trace/row-trace.js';
import { callDesigner } from '../../api/designer.js';
import { FormatSelect } from '../../pages/trace/format-select.js';
import { RowSelect } from '../../pages/trace/row-select.js';
import { Ask } from '../../parts/ask.js';
import { Badge, toneOf } from '../../parts/badge.js';
import type { FormValues } from '../../parts/form.js';
import { Problem } from '../../parts/states.js';
import { CodeInput } from '../code/code-input.js';
import { YAML_COLOURS } from '../code/yaml-language.js';
import { useDesign } from '../design.js';
import { refreshFiles } from '../queries.js';
import { FindingList } from '../shell/dock.js';
import { actionInWords } from './rule-words.js';

const MOST_VISITS = 100;

/** The sample, and what the draft does with it. */
export function TryIt() {
  const { samples, message, setMessage } = useDesign().trial;
  const { body, contentType } = message;

  return (
    <div className="try-it">
      <div className="sample" data-own-history>
        <div className="dock-actions">
          <b className="grow one-line">Sample</b>
          <select
            aria-label="Take the sample from"
            value={samples.findIndex((sample) => sample.body === body)}
            onChange={({ target }) => setMessage(samples[Number(target.value)] ?? message)}
          >
            <option value={-1} disabled>
              Your own
            </option>
            {[...samples.entries()].map(([index, { name }]) => (
              <option key={index} value={index}>
                {name}
              </option>
            ))}
          </select>
          <FormatSelect
            value={contentType ?? ''}
            onChange={({ target }) => setMessage({ body, contentType: target.value || undefined })}
          />
        </div>
        <CodeInput
          label="Sample"
          value={body}
          onChange={(typed) => setMessage({ body: typed, contentType })}
          language={() => [YAML_COLOURS, history(), keymap.of(historyKeymap)]}
        />
      </div>
      <Result />
    </div>
  );
}

function Result() {
  const { file, draft, yaml, analysis, trial, save } = useDesign();
  const { message, error, isRunning } = trial;
  const [trace, row] = trial.isStale ? [] : [trial.trace, trial.row];

  async function keep({ name = '' }: FormValues): Promise<string> {
    if (draft.state.isChanged && !(await save())) throw new Error('A test runs what is saved, and this file is not.');

    const { path } = await callDesigner('keepTest', {
      ...message,
      type: String(yaml.valueAt(['type']) ?? file.name),
      name,
    });
    await refreshFiles();
    return `Added the test to ${path}.`;
  }

  if (!analysis.isSound) {
    return (
      <div>
        <p className="dock-actions muted">The sample runs again once this is mended:</p>
        <FindingList />
      </div>
    );
  }

  return (
    <div aria-busy={isRunning}>
      <div className="dock-actions">
        <span className={trace ? 'grow one-line' : 'grow'} role="status">
          {trace && (
            <>
              <Badge status={trace.status} /> <span className="muted">rolled back</span>
            </>
          )}
          {!trace && analysis.callsOut && 'Its calls and scripts cannot be rolled back, so it runs only when you ask.'}
        </span>
        <button type="button" onClick={trial.run}>
          {trace ? 'Run again' : 'Run'}
        </button>
        {trace && (
          <Ask label="Keep as a test" title="Keep as a test" verb="Keep" onConfirm={keep}>
            <p>This saves the type, and adds a test that sends the sample and expects what it does now.</p>
            <label>
              What the test shows
              <input name="name" required />
            </label>
          </Ask>
        )}
        {trace && row && <RowSelect rows={trace.rows} row={row} onChoose={trial.showRow} />}
      </div>
      <Problem error={error} />
      {trace?.reason && <p className={`notice text ${toneOf(trace.status)}`}>{trace.reason}</p>}
      {row && <Visits row={row} reason={trace?.reason ?? ''} />}
    </div>
  );
}

/** The row's way, a line for each step that it took, after any error that the job's `reason` does not give. */
function Visits({ row, reason }: { row: RowTrace; reason: string }) {
  const { yaml, select } = useDesign();
  const earlyErrors = row.errors.filter(({ step, message }) => step === null && !reason.includes(message));
  const choose = (step: string) =>
    select(namedIn(yaml.data, ['steps']).find(({ name }) => name === step)?.at ?? ['steps']);

  return (
    <ul className="results">
      {[...earlyErrors.entries()].map(([index, { message }]) => (
        <li key={index} className="alarm text">
          {message}
        </li>
      ))}
      {[...row.steps.slice(0, MOST_VISITS).entries()].map(([index, { step, iteration, outcome, action, error }]) => (
        <li key={`visit ${index}`}>
          <button type="button" className="link" onClick={() => choose(step)}>
            {step}
          </button>
          {iteration.length > 0 && <span className="muted one-line">element {iteration.join('.')}</span>}
          {(outcome || action === 'continue') && <Badge status={outcome ?? 'skipped'} />}
          <span className="grow text">{error ?? (action === 'continue' ? '' : actionInWords(action))}</span>
        </li>
      ))}
      {row.steps.length > MOST_VISITS && <li className="muted">And {row.steps.length - MOST_VISITS} more.</li>}
    </ul>
  );
}
