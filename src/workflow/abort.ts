/** Why a run ends here and now, as failed. Its running tasks are `ABORTED`. */
export class RunAborted extends Error {
  override readonly name: string = 'RunAborted';
}

/** Why this process leaves a run to another, with nothing recorded against it. */
export class RunInterrupted extends Error {
  override readonly name: string = 'RunInterrupted';
}

/** Calls back at once if the signal has aborted already. Gives the way to stop listening. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener();
  else signal.addEventListener('abort', listener, { once: true });

  return () => signal.removeEventListener('abort', listener);
}

/** Stops waiting for work that cannot itself be stopped. */
export function unlessAborted<Result>(signal: AbortSignal, work: () => Result): Promise<Awaited<Result>> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const forget = onAbort(signal, () => reject(signal.reason));
    Promise.resolve()
      .then(work)
      .then(resolve as (result: unknown) => void, reject)
      .finally(forget);
  });
}
