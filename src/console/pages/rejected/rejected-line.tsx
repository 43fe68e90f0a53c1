import { useMemo } from 'react';
import type { RejectedRow } from '../../../store/rejections/selection.js';
import { ApiError } from '../../api/client.js';
import { change } from '../../api/hooks.js';
import { Ask } from '../../parts/ask.js';
import { Badge } from '../../parts/badge.js';
import { indented } from '../../parts/body-text.js';
import { Editor, forgetDraft } from '../../parts/editor.js';
import type { FormValues } from '../../parts/form.js';
import { LongText } from '../../parts/long-text.js';
import { When } from '../../parts/when.js';
import { Discard, Recycle } from './rejected-actions.js';

/** Two lines show less than this, and a row may be megabytes long. */
const PREVIEW_LENGTH = 500;

/** @param isOfType false for the row of a static check, which no type would run */
export function RejectedLine({ row, isOfType }: { row: RejectedRow; isOfType: boolean }) {
  const { id, shown, type, messageId, source, line, reason, data, edited, removed, rejectedAt, obstacle } = row;
  const text = useMemo(() => indented(data), [data]);
  const chosen = { selection: { ids: [id] }, count: 1, shown };

  return (
    <tr>
      <th scope="row" className="one-line">
        {type}
        <small className="id" title={[source, messageId].filter(Boolean).join(', ')}>
          {line ? `line ${line}` : row.row && `row ${row.row}`} {isOfType && messageId && `of ${source ?? messageId}`}
        </small>
      </th>
      <td className="wide">
        <span className="text two-lines" title={reason}>
          {edited && <Badge status="mended" />} {removed && <Badge status="removed from its table" />} {reason}
        </span>
        <details>
          <summary className="lead code muted">{data.slice(0, PREVIEW_LENGTH)}</summary>
          <LongText text={text} />
        </details>
        {isOfType && obstacle && (
          <small className="text">
            <b>It cannot be recycled.</b> {obstacle} {source && `The load's id is ${messageId}.`}
          </small>
        )}
      </td>
      <td>
        <When at={rejectedAt} />
      </td>
      <td>
        <div className="actions">
          {!obstacle && <Mend row={row} text={text} />}
          {!obstacle && <Recycle {...chosen} />}
          <Discard {...chosen}>
            {isOfType && 'It will never load, not even when its message is replayed.'}
            {!isOfType && (removed ? 'This is its only copy, and will be erased.' : 'It stays in its table.')}
          </Discard>
        </div>
      </td>
    </tr>
  );
}

function Mend({ row: { id, version, type, messageId, row, reason }, text }: { row: RejectedRow; text: string }) {
  // Not by its id, since a row gets a new one each time that it is recycled and rejected again.
  const subject = JSON.stringify(['rejected row', type, messageId, row]);

  async function mend({ body }: FormValues): Promise<string> {
    const { error } = await change('editRejected', { id, version, data: body }).catch(explainLoss);
    forgetDraft(subject);
    return error ? `Saved, but the row does not fit yet: ${error}` : 'Saved. Recycle the row to load it.';
  }

  return (
    <Ask label="Mend" verb="Save" title="Mend this row" onConfirm={mend}>
      <p className="notice bad text">{reason}</p>
      <Editor label="Mended row" subject={subject} original={text} />
    </Ask>
  );
}

function explainLoss(error: unknown): never {
  if (!(error instanceof ApiError && error.status === 404)) throw error;
  throw new Error(`${error.message} If it is still on the list, choose Mend there: your text is kept.`);
}
