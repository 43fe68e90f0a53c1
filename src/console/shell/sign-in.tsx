import { useMutation } from '@tanstack/react-query';
import { connect, credentials } from '../api/client.js';
import { queryClient } from '../api/hooks.js';
import icon from '../icon.svg';
import { Form } from '../parts/form.js';
import { Problem } from '../parts/states.js';

export function SignIn() {
  const signIn = useMutation({ mutationFn: connect, onSuccess: () => queryClient.resetQueries() });

  function submit({ token = '', name = '' }: Record<string, string | undefined>): void {
    credentials.set(token.trim(), name.trim());
    signIn.mutate();
  }

  return (
    <main className="sign-in">
      <Form className="card padded stack" onSubmit={submit}>
        <h1 className="brand">
          <img src={icon} alt="" width={28} height={28} /> Rowgate
        </h1>
        <label>
          Token
          <input
            name="token"
            type="password"
            required
            // biome-ignore lint/a11y/noAutofocus: the page has nothing else
            autoFocus
            pattern="\s*[!-~]+\s*"
            autoComplete="current-password"
          />
          <small>The worker's ROWGATE_TOKEN, or its ROWGATE_READ_TOKEN to look without changing.</small>
        </label>
        <label>
          Your name
          <input name="name" defaultValue={credentials.name} maxLength={60} autoComplete="name" />
          <small>For the audit log. Optional.</small>
        </label>
        <Problem error={signIn.error} />
        <button type="submit" className="primary" disabled={signIn.isPending}>
          Sign in
        </button>
      </Form>
    </main>
  );
}
