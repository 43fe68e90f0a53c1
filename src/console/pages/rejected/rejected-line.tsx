import { useMemo } from 'react';
import type { RejectedRow } from '../../../store/rejections/selection.js';
import { change } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import { Badge } from '../../parts/badge.js';
import { indented } from '../../parts/body-text.js';
import { Editor, forgetDraft } from '../../parts/editor.js';
import type { FormValues } from '../../parts/form.js';
import { When } from '../../parts/when.js';
import { Recycle } from './recycle.js';

/** Two lines show less than this, and a row may be megabytes long. */
const PREVIEW_LENGTH = 500;

/** @param canRun false for the row of a static check, which no type would run */
export function RejectedLine({ row, canRun }: { row: RejectedRow; canRun: boolean }) {
  const { id, version, shown, type, messageId, source, line, reason, data, edited, removed, rejectedAt } = row;
  const text = useMemo(() => indented(data), [data]);
  const subject = `rejected row ${id}`;

  async function mend({ body }: FormValues): Promise<string> {
    const { error } = await change('editRejected', { id, version, data: body });
    forgetDraft(subject);
    return error ? `Saved, but the row does not fit yet: ${error}` : 'Saved. Recycle the row to load it.';
  }

  async function discard(): Promise<string> {
    await change('discardRejected', { ids: [id], shown });
    return 'Discarded the row.';
  }

  return (
    <tr>
      <th scope="row" className="one-line">
        {type}
        <small className="cut" title={[source, messageId].filter(Boolean).join(', ')}>
          {line ? `line ${line}` : row.row && `row ${row.row}`} {canRun && messageId && `of ${source ?? messageId}`}
        </small>
      </th>
      <td className="wide">
        <span className="text two-lines" title={reason}>
          {edited && <Badge status="mended" />} {removed && <Badge status="removed from its table" />} {reason}
        </span>
        <details>
          <summary className="lead code muted">{data.slice(0, PREVIEW_LENGTH)}</summary>
          <pre className="limited">{text}</pre>
        </details>
      </td>
      <td>
        <When at={rejectedAt} />
      </td>
      <td>
        <div className="actions">
          {canRun && (
            <>
              <Ask label="Mend" verb="Save" title="Mend this row" onConfirm={mend}>
                <p className="notice bad text">{reason}</p>
                <Editor label="Mended row" subject={subject} original={text} />
              </Ask>
              <Recycle type={type} id={id} shown={shown} />
            </>
          )}
          <Ask label="Discard" tone="danger" title="Discard this row?" onConfirm={discard}>
            <p>
              {canRun && 'It will never load, not even when its message is replayed.'}
              {!canRun && (removed ? 'This is its only copy, and will be erased.' : 'It stays in its table.')}
            </p>
          </Ask>
        </div>
      </td>
    </tr>
  );
}
