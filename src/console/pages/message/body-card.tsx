import { useMemo, useState } from 'react';
import type { MessageDetail } from '../../../admin/show-message.js';
import { useCaller, useChange } from '../../api/hooks.js';
import { Editor } from '../../parts/editor.js';
import { Form } from '../../parts/form.js';
import { indented, number } from '../../parts/format.js';
import { Card } from '../../parts/layout.js';
import { Problem } from '../../parts/states.js';
import { goTo } from '../../shell/location.js';
import { announce } from '../../shell/toasts.js';

/** A browser grows slow on more. */
const LONGEST_SHOWN = 200_000;

const NOTES: Record<MessageDetail['bodyForm'], string | undefined> = {
  exact: undefined,
  masked: 'Sensitive values are masked. In an edit, a mask such as ***1 keeps its value.',
  rows: 'These are its rows, with sensitive values masked. To edit it, paste a whole new body.',
  withheld: 'The body cannot be read, so its sensitive values cannot be masked. To edit it, paste a whole new body.',
  none: 'No body is kept once a message has succeeded, or has been discarded or purged.',
};

export function BodyCard({ message }: { message: MessageDetail }) {
  const { body, bodyForm, bodyEncoding, status, version } = message;
  const isReadOnly = useCaller().data?.isReadOnly;
  // An edit is of the version that was on show when it began.
  const [editedVersion, setEditedVersion] = useState<number>();
  const text = useMemo(() => (body && body.length <= LONGEST_SHOWN ? indented(body) : (body ?? '')), [body]);
  const note = bodyEncoding === 'base64' ? 'The body is not UTF-8, and is shown in base64.' : NOTES[bodyForm];
  const isText = bodyForm !== 'rows' && bodyEncoding === 'utf8';

  const editButton = status === 'dead' && editedVersion === undefined && (
    <button
      type="button"
      className="primary"
      aria-keyshortcuts="e"
      disabled={isReadOnly}
      onClick={() => setEditedVersion(version)}
    >
      Edit and replay
    </button>
  );

  return (
    <Card title="Body" actions={editButton}>
      {editedVersion === undefined ? (
        body !== null && <pre className="limited padded">{text.slice(0, LONGEST_SHOWN)}</pre>
      ) : (
        <BodyEditor
          message={{ ...message, version: editedVersion }}
          text={isText ? text : ''}
          onClose={() => setEditedVersion(undefined)}
        />
      )}
      {text.length > LONGEST_SHOWN && (
        <p className="footnote">
          The first {number(LONGEST_SHOWN)} of {number(text.length)} characters.
        </p>
      )}
      {note && <p className="footnote">{note}</p>}
    </Card>
  );
}

function BodyEditor({ message, text, onClose }: { message: MessageDetail; text: string; onClose: () => void }) {
  const { type, key, version, partlyApplied } = message;
  const edit = useChange('editDead', (edited) => {
    announce('Saved. The message is being replayed.');
    onClose();
    goTo('message', { type, record: edited.key });
  });

  return (
    <Form className="stack padded" onSubmit={({ body = '' }) => edit.mutate({ type, key, version, body })}>
      {partlyApplied && (
        <p className="notice warn">
          Some of this message has committed. That part will not run again, and cannot be changed.
        </p>
      )}
      <Editor aria-label="Edited body" defaultValue={text} autoFocus />
      <Problem error={edit.error} />
      <div className="actions">
        <span className="grow muted">
          <kbd>Ctrl+Enter</kbd> saves
        </span>
        <button type="button" onClick={onClose}>
          Cancel
        </button>
        <button type="submit" className="primary" disabled={edit.isPending}>
          Save and replay
        </button>
      </div>
    </Form>
  );
}
