import { useMutation } from '@tanstack/react-query';
import { type KeyboardEvent, type ReactNode, type SubmitEvent, useEffect, useRef } from 'react';
import { announce } from '../shell/toasts.js';

export type FormValues = Readonly<Record<string, string | undefined>>;

interface FormProps {
  readonly className?: string;
  /** A field that was left empty is undefined. */
  readonly onSubmit: (values: FormValues) => void;
  readonly children: ReactNode;
}

/** Sends a form's values. A failure that comes once the form has gone is announced, as nothing else would show it. */
export function useSubmission<Result>(send: (values: FormValues) => Promise<Result>) {
  const isShown = useRef(false);
  const isUnderWay = useRef(false);
  useEffect(() => {
    isShown.current = true;
    return () => {
      isShown.current = false;
    };
  }, []);

  const submission = useMutation({
    mutationFn: send,
    onError(error) {
      if (!isShown.current) announce(error.message);
    },
    onSettled() {
      isUnderWay.current = false;
    },
  });

  // A second click can come before the button has been drawn as disabled.
  const mutate: typeof submission.mutate = (...given) => {
    if (isUnderWay.current) return;
    isUnderWay.current = true;
    submission.mutate(...given);
  };
  return { ...submission, mutate };
}

export function Form({ className, onSubmit, children }: FormProps) {
  function submit(event: SubmitEvent<HTMLFormElement>): void {
    event.preventDefault();
    const entries = [...new FormData(event.currentTarget)];
    onSubmit(Object.fromEntries(entries.map(([name, value]) => [name, String(value) || undefined])));
  }

  function submitByKey(event: KeyboardEvent<HTMLFormElement>): void {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.currentTarget.querySelector<HTMLElement>('[type=submit]')?.click();
  }

  return (
    <form className={className} onSubmit={submit} onKeyDown={submitByKey}>
      {children}
    </form>
  );
}
