import { Logger } from 'graphile-worker';

/** By default Graphile Worker writes a line for each job, which slows it. */
export const quietLogger = new Logger(() => (level, message) => {
  if (level === 'error') console.error(message);
});
