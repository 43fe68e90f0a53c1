import { createContext, type ReactNode, use, useEffect, useState } from 'react';
import { useCaller } from '../api/hooks.js';
import { announce } from '../shell/toasts.js';
import { Dialog } from './dialog.js';
import { type FormValues, useSubmission } from './form.js';
import { Problem } from './states.js';

interface Question {
  readonly label: string;
  readonly title: string;
  /** The label of the button that does it, if it is another. */
  readonly verb?: string;
  readonly tone?: 'primary' | 'danger';
  readonly shortcut?: string;
  /** Makes the change, and resolves to a sentence on what was done. */
  readonly onConfirm: (values: FormValues) => Promise<string>;
  readonly children: ReactNode;
}

const Pose = createContext<(question: Question) => void>(() => {});

/** A button that asks before it changes anything. What was on show at the press is what is asked about and done. */
export function Ask(question: Question) {
  const { label, tone, shortcut } = question;
  const isReadOnly = useCaller().data?.isReadOnly;
  const pose = use(Pose);

  return (
    <button
      type="button"
      className={tone}
      disabled={isReadOnly}
      aria-keyshortcuts={shortcut}
      onClick={() => pose(question)}
    >
      {label}
    </button>
  );
}

/** Holds the dialog of any `Ask` inside it. A refresh may move or remove the button's line while someone is typing. */
export function Questions({ children }: { children: ReactNode }) {
  const [question, setQuestion] = useState<Question>();

  useEffect(() => {
    const close = () => setQuestion(undefined);
    addEventListener('hashchange', close);
    return () => removeEventListener('hashchange', close);
  }, []);

  return (
    <Pose value={setQuestion}>
      {children}
      {question && <QuestionDialog {...question} onClose={() => setQuestion(undefined)} />}
    </Pose>
  );
}

function QuestionDialog(props: Question & { readonly onClose: () => void }) {
  const { label, title, verb = label, tone, onConfirm, onClose, children } = props;
  const { mutate, isPending, error } = useSubmission((values) => onConfirm(values).then(announce));

  return (
    <Dialog
      title={title}
      onClose={onClose}
      onSubmit={(values) => mutate(values, { onSuccess: onClose })}
      actions={
        <button type="submit" className={tone === 'danger' ? 'danger solid' : 'primary'} disabled={isPending}>
          {isPending ? 'Working…' : verb}
        </button>
      }
    >
      {children}
      <Problem error={error} />
    </Dialog>
  );
}
