import type { UseMutationResult } from '@tanstack/react-query';
import { type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { useCaller } from '../api/hooks.js';
import { Form, type FormValues } from './form.js';
import { Problem } from './states.js';

interface DialogProps {
  readonly title: string;
  readonly onClose: () => void;
  readonly onSubmit?: (values: FormValues) => void;
  readonly actions?: ReactNode;
  readonly children: ReactNode;
}

export function Dialog({ title, onClose, onSubmit = onClose, actions, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useEffect(() => dialog.current?.showModal(), []);

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <Form className="stack" onSubmit={onSubmit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <div className="actions">
          <button type="button" onClick={() => dialog.current?.close()}>
            {actions ? 'Cancel' : 'Close'}
          </button>
          {actions}
        </div>
      </Form>
    </dialog>
  );
}

interface AskProps<Result, Request> {
  readonly label: string;
  readonly title: string;
  /** The label of the button that does it, if it is another. */
  readonly verb?: string;
  readonly tone?: 'primary' | 'danger';
  readonly shortcut?: string;
  readonly change: UseMutationResult<Result, Error, Request>;
  readonly requestFor: (values: FormValues) => Request;
  readonly children: ReactNode;
}

/** A button that asks before it changes anything. */
export function Ask<Result, Request>(props: AskProps<Result, Request>) {
  const { label, title, verb = label, tone, shortcut, change, requestFor, children } = props;
  const isReadOnly = useCaller().data?.isReadOnly;
  // What was on show when it opened is what is asked about, and so what is done, whatever has been read since.
  const [asked, setAsked] = useState<Pick<typeof props, 'title' | 'children' | 'requestFor'>>();
  const close = () => setAsked(undefined);

  function open(): void {
    change.reset();
    setAsked({ title, children, requestFor });
  }

  return (
    <>
      <button type="button" className={tone} disabled={isReadOnly} aria-keyshortcuts={shortcut} onClick={open}>
        {label}
      </button>
      {asked && (
        <Dialog
          title={asked.title}
          onClose={close}
          onSubmit={(values) => change.mutate(asked.requestFor(values), { onSuccess: close })}
          actions={
            <button
              type="submit"
              className={tone === 'danger' ? 'danger solid' : 'primary'}
              disabled={change.isPending}
            >
              {change.isPending ? 'Working…' : verb}
            </button>
          }
        >
          {asked.children}
          <Problem error={change.error} />
        </Dialog>
      )}
    </>
  );
}
