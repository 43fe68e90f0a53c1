import { useState } from 'react';
import type { RowTrace } from '../../../origins/trace/row-trace.js';
import { change, useCaller, useRead } from '../../api/hooks.js';
import type { Path } from '../../flow/marks.js';
import { PathCard } from '../../flow/path-card.js';
import { toneOf } from '../../parts/badge.js';
import { Editor } from '../../parts/editor.js';
import { Form, useSubmission } from '../../parts/form.js';
import { Card, PageHead } from '../../parts/layout.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import { TypeSelect } from '../../parts/type-select.js';
import { goTo, type Params } from '../../shell/location.js';
import { RowSteps } from './row-steps.js';

const ROWS_OFFERED = 500;

/** A message's content type chooses its format. */
const CONTENT_TYPES = { JSON: 'application/json', 'JSON lines': 'application/jsonl', CSV: 'text/csv', XML: 'text/xml' };

export function TracePage({ type: chosen }: Params) {
  const status = useRead('status', {});
  const type = chosen ?? status.data?.types.find(({ queue }) => queue !== null)?.type;

  return (
    <>
      <PageHead
        title="Trace"
        actions={
          <TypeSelect value={type} none="Choose a type" onChange={({ value }) => goTo('trace', { type: value })} />
        }
      >
        Run a message against the real tables, and see each step. Everything is rolled back, but scripts do run.
      </PageHead>
      {type ? (
        <Tracer key={type} type={type} />
      ) : (
        <Loaded query={status}>{() => <Empty title="No types to trace" />}</Loaded>
      )}
    </>
  );
}

function Tracer({ type }: { type: string }) {
  const isReadOnly = useCaller().data?.isReadOnly;
  const description = useRead('describeType', { type }, () => false);
  const [rowNumber, setRowNumber] = useState<number>();
  const tracing = useSubmission(({ body = '', contentType }) => {
    setRowNumber(undefined);
    return change('traceType', { type, body, contentType: contentType && `${contentType}; charset=utf-8` });
  });

  if (description.data?.steps.length === 0) {
    return <Empty title={`${type} is a workflow`}>Only the messages of a type can be traced. Choose one above.</Empty>;
  }

  const trace = tracing.data;
  const rows = trace?.rows ?? [];
  const row =
    rows.find(({ number }) => number === rowNumber) ?? rows.find(({ errors }) => errors.length > 0) ?? rows[0];

  const rowSelect = row && rows.length > 1 && (
    <select aria-label="Row" value={row.number} onChange={({ target }) => setRowNumber(Number(target.value))}>
      {rows
        .filter((each, index) => index < ROWS_OFFERED || each === row)
        .map(({ number, rejected }) => (
          <option key={number} value={number}>
            Row {number}
            {rejected && ' (rejected)'}
          </option>
        ))}
    </select>
  );

  return (
    <div className="columns">
      <PathCard type={type} path={row && pathOf(row)} actions={rowSelect} />
      <div className="stack">
        <Card title="Message">
          <Loaded query={description}>
            {({ skeleton }) => (
              <Form className="stack padded" onSubmit={(values) => tracing.mutate(values)}>
                <Editor
                  label="Message to trace"
                  subject={`trace ${type}`}
                  original={JSON.stringify(skeleton, null, 2)}
                />
                <div className="actions">
                  <span className="grow muted">
                    {isReadOnly ? (
                      'A trace needs the full token.'
                    ) : (
                      <>
                        <kbd>Ctrl+Enter</kbd> runs it
                      </>
                    )}
                  </span>
                  <FormatSelect />
                  <button type="submit" className="primary" disabled={isReadOnly || tracing.isPending}>
                    Run and roll back
                  </button>
                </div>
              </Form>
            )}
          </Loaded>
        </Card>
        <Problem error={tracing.error} />
        {trace && (
          <div className={`notice ${toneOf(trace.status)}`} role="status">
            <div>
              <b>The exit status would be {trace.status}.</b>
              {trace.reason && <p className="text">{trace.reason}</p>}
            </div>
          </div>
        )}
        {row && row.steps.length > 0 && <RowSteps row={row} />}
      </div>
    </div>
  );
}

function FormatSelect() {
  return (
    <select name="contentType" aria-label="Format">
      <option value="">The type's format</option>
      {Object.entries(CONTENT_TYPES).map(([name, contentType]) => (
        <option key={name} value={contentType}>
          {name}
        </option>
      ))}
    </select>
  );
}

function pathOf({ steps, errors }: RowTrace): Path {
  const taken = steps.flatMap(({ step, outcome }) => (outcome ? [{ step, outcome }] : []));
  return { steps: taken, failedAt: errors.at(-1)?.step ?? null };
}
