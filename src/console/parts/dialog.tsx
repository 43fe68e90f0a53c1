import { type ReactNode, useId, useLayoutEffect, useRef } from 'react';
import { Form, type FormValues } from './form.js';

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

  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing gives the focus back to where it was, which removing does not.
    return () => element?.close();
  }, []);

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
