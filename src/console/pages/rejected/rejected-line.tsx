import type { RejectedRow } from '../../../admin/find-rejected.js';
import { useChange } from '../../api/hooks.js';
import { Badge } from '../../parts/badge.js';
import { Ask } from '../../parts/dialog.js';
import { Editor } from '../../parts/editor.js';
import { indented } from '../../parts/format.js';
import { When } from '../../parts/when.js';
import { announce } from '../../shell/toasts.js';
import { Recycle } from './recycle.js';

/** Two lines show less than this, and a row may be megabytes long. */
const PREVIEW_LENGTH = 500;

/** @param canRun false for the row of a static check, which no type would run */
export function RejectedLine({ row, canRun }: { row: RejectedRow; canRun: boolean }) {
  const { id, type, messageId, line, reason, data, edited, removed, rejectedAt } = row;
  const discard = useChange('discardRejected', () => announce('Discarded the row.'));
  const mend = useChange('editRejected', ({ error }) => {
    announce(error ? `Saved, but the row does not fit yet: ${error}` : 'Saved. Recycle the row to load it.');
  });

  return (
    <tr>
      <th scope="row" className="one-line">
        {type}
        <small className="cut" title={messageId ?? undefined}>
          {line ? `line ${line}` : row.row && `row ${row.row}`} {canRun && messageId && `of ${messageId}`}
        </small>
      </th>
      <td className="wide">
        <span className="text two-lines" title={reason}>
          {edited && <Badge status="mended" />} {removed && <Badge status="removed from its table" />} {reason}
        </span>
        <details>
          <summary className="lead code muted">{data.slice(0, PREVIEW_LENGTH)}</summary>
          <pre className="limited">{indented(data)}</pre>
        </details>
      </td>
      <td>
        <When at={rejectedAt} />
      </td>
      <td>
        <div className="actions">
          {canRun && (
            <>
              <Ask
                label="Mend"
                verb="Save"
                title="Mend this row"
                change={mend}
                requestFor={({ body }) => ({ id, data: body })}
              >
                <p className="notice bad text">{reason}</p>
                <Editor aria-label="Mended row" defaultValue={indented(data)} />
              </Ask>
              <Recycle type={type} id={id} />
            </>
          )}
          <Ask
            label="Discard"
            tone="danger"
            title="Discard this row?"
            change={discard}
            requestFor={() => ({ ids: [id] })}
          >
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
