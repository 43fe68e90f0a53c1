import { useMemo, useState } from 'react';
import type { RowTrace } from '../../../origins/trace/row-trace.js';
import { change, useCaller, useRead } from '../../api/hooks.js';
import { pathOf } from '../../flow/marks.js';
import { PathCard } from '../../flow/path-card.js';
import { toneOf } from '../../parts/badge.js';
import { Editor } from '../../parts/editor.js';
import { Form, useSubmission } from '../../parts/form.js';
import { counted } from '../../parts/format.js';
import { Card, PageHead, Table } from '../../parts/layout.js';
import { Empty, Loaded, Problem } from '../../parts/states.js';
import { TypeSelect } from '../../parts/type-select.js';
import { goTo, type Params } from '../../shell/location.js';
import { FormatSelect } from './format-select.js';
import { RowSelect } from './row-select.js';
import { RowSteps } from './row-steps.js';

const MOST_LISTED = 500;

export function TracePage({ type: chosen }: Params) {
  const status = useRead('status', {});
  const types = status.data?.types ?? [];
  const untraceable = types.filter(({ queue, isWorkflow }) => queue === null || isWorkflow).map(({ type }) => type);
  const type = chosen ?? types.find((each) => !untraceable.includes(each.type))?.type;

  return (
    <>
      <PageHead
        title="Trace"
        actions={
          <TypeSelect
            value={type}
            none="Choose a type"
            except={untraceable}
            onChange={({ value }) => goTo('trace', { type: value })}
          />
        }
      >
        Run a message against the real tables, and see each step. Everything is rolled back, but scripts do run, and
        services are called.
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

  const trace = tracing.data;
  const rows = trace?.rows ?? [];
  const row =
    rows.find(({ number }) => number === rowNumber) ?? rows.find(({ errors }) => errors.length > 0) ?? rows[0];
  const path = useMemo(() => row && pathOf(row), [row]);

  if (description.data?.steps.length === 0) {
    return <Empty title={`${type} is a workflow`}>Only the messages of a type can be traced. Choose one above.</Empty>;
  }

  const rowSelect = row && <RowSelect rows={rows} row={row} onChoose={setRowNumber} />;

  return (
    <div className="columns second-on-top">
      <PathCard type={type} path={path} actions={rowSelect} />
      <div className="stack">
        <Card title="Message">
          <Loaded query={description}>
            {({ sample }) => (
              <Form className="stack padded" onSubmit={(values) => tracing.mutate(values)}>
                <Editor label="Message to trace" subject={`trace ${type}`} original={sample} onChange={tracing.reset} />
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
                  <FormatSelect onChange={tracing.reset} />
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
        <Errors rows={rows} />
        {row && <RowSteps row={row} />}
      </div>
    </div>
  );
}

function Errors({ rows }: { rows: readonly RowTrace[] }) {
  const errors = rows.flatMap(({ number, errors }) => errors.map((error) => ({ number, ...error })));
  if (errors.length === 0) return null;

  return (
    <Card title={counted(errors.length, 'error')} actions={errors.length > MOST_LISTED && `The first ${MOST_LISTED}`}>
      <div className="limited">
        <Table columns={['Row#', 'Step', 'Error']}>
          {[...errors.slice(0, MOST_LISTED).entries()].map(([index, { number, step, code, message }]) => (
            <tr key={index}>
              <td className="number">{number}</td>
              <td className="named">{step}</td>
              <td className="wide text">
                {message} <span className="muted">{code}</span>
              </td>
            </tr>
          ))}
        </Table>
      </div>
    </Card>
  );
}
