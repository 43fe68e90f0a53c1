import { useMemo, useState } from 'react';
import type { MessageDetail } from '../../../admin/messages/show-message.js';
import { change, useCaller } from '../../api/hooks.js';
import { indented, inLayoutOf } from '../../parts/body-text.js';
import { Editor, forgetDraft } from '../../parts/editor.js';
import { Form, useSubmission } from '../../parts/form.js';
import { number } from '../../parts/format.js';
import { Card } from '../../parts/layout.js';
import { LongText } from '../../parts/long-text.js';
import { Problem } from '../../parts/states.js';
import { goTo } from '../../shell/location.js';
import { announce } from '../../shell/toasts.js';

/** A browser grows slow on more. */
const LONGEST_SHOWN = 200_000;

const NOTES: Record<MessageDetail['bodyForm'], string | undefined> = {
  exact: undefined,
  decoded: 'This is the body as its decoder reads it. An edit is kept as JSON.',
  masked: 'Sensitive values are masked. In an edit, a mask such as ***1 keeps its value.',
  rows: 'These are its rows, with sensitive values masked. To edit it, paste a whole new body.',
  withheld: 'The body cannot be read, so its sensitive values cannot be masked. To edit it, paste a whole new body.',
  fields: 'The read-only token is shown only the declared fields that are not sensitive.',
  hidden: 'The body may hold a sensitive value, and is withheld from the read-only token.',
  none: 'No body is kept once a message has succeeded, or has been discarded or purged.',
};

export function BodyCard({ message }: { message: MessageDetail }) {
  const { body, bodyForm, bodyEncoding, status } = message;
  const isReadOnly = useCaller().data?.isReadOnly;
  // An edit is of the version that was on show when it began.
  const [edited, setEdited] = useState<MessageDetail>();
  const text = useMemo(() => readable(body ?? ''), [body]);
  const note = bodyEncoding === 'base64' ? 'The body is not UTF-8, and is shown in base64.' : NOTES[bodyForm];

  const editButton = status === 'dead' && !edited && (
    <button
      type="button"
      className="primary"
      aria-keyshortcuts="e"
      disabled={isReadOnly}
      onClick={() => setEdited(message)}
    >
      Edit and replay
    </button>
  );

  return (
    <Card title="Body" actions={editButton}>
      {edited && <BodyEditor message={edited} onClose={() => setEdited(undefined)} />}
      {!edited && body !== null && <LongText className="padded" text={text.slice(0, LONGEST_SHOWN)} />}
      {!edited && text.length > LONGEST_SHOWN && (
        <p className="footnote">
          The first {number(LONGEST_SHOWN)} of {number(text.length)} characters.
        </p>
      )}
      {note && <p className="footnote">{note}</p>}
    </Card>
  );
}

function readable(body: string): string {
  return body.length <= LONGEST_SHOWN ? indented(body) : body;
}

function BodyEditor({ message, onClose }: { message: MessageDetail; onClose: () => void }) {
  const { type, key, version, partlyApplied, bodyForm, bodyEncoding } = message;
  const stored = bodyForm !== 'rows' && bodyEncoding === 'utf8' ? (message.body ?? '') : '';
  const subject = JSON.stringify(['message', type, key]);

  const edit = useSubmission(async ({ body = '' }) => {
    const saved = await change('editDead', { type, key, version, body: inLayoutOf(stored, body) });
    forgetDraft(subject);
    announce('Saved. The message is being replayed.');
    return saved;
  });

  /** An edit that changes the id moves the message. */
  function follow(saved: { key: string }): void {
    onClose();
    goTo('message', { type, record: saved.key });
  }

  return (
    <Form className="stack padded" onSubmit={(values) => edit.mutate(values, { onSuccess: follow })}>
      {partlyApplied && (
        <p className="notice warn">
          Some of this message has committed. That part will not run again, and cannot be changed.
        </p>
      )}
      <Editor label="Edited body" subject={subject} original={readable(stored)} autoFocus />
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
