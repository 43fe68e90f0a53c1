import type { KeyboardEvent, ReactNode, SubmitEvent } from 'react';

export type FormValues = Readonly<Record<string, string | undefined>>;

interface FormProps {
  readonly className?: string;
  /** A field that was left empty is undefined. */
  readonly onSubmit: (values: FormValues) => void;
  readonly children: ReactNode;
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
