import { execFileSync } from 'node:child_process';
import { describe, it } from 'vitest';
import { givenUrl, LENDER_VARIABLE, type ServerAnswer, type ServerName } from './server-names.js';

export type { ServerName };

const PRINT_RESPONSE = `http.get(process.argv[1], (response) => response.pipe(process.stdout))`;

const answers = new Map<ServerName, ServerAnswer>();

/** The URL of a server that all tests share. The first to ask for it waits while it starts. */
export function serverUrl(name: ServerName): string {
  const answer = answerFor(name);
  if ('missing' in answer) throw new Error(answer.missing);
  return answer.url;
}

/** A suite that needs servers. If one cannot be had the suite is skipped, or fails under CI=true. */
export function describeWith(servers: readonly ServerName[], name: string, body: () => void | Promise<void>): void {
  const [reason] = servers.map(answerFor).flatMap((answer) => ('missing' in answer ? [answer.missing] : []));

  if (reason === undefined) {
    describe(name, body);
    return;
  }

  describe(name, () => {
    it(`needs ${servers.join(' and ')}`, ({ skip }) => {
      if (process.env.CI === 'true') throw new Error(reason);
      skip(reason);
    });
  });
}

function answerFor(name: ServerName): ServerAnswer {
  const url = givenUrl(name);
  if (url) return { url };

  const answer = answers.get(name) ?? askLender(name);
  answers.set(name, answer);
  return answer;
}

/** Suites are declared synchronously, so a child process makes the request while this one blocks. */
function askLender(name: ServerName): ServerAnswer {
  const address = `${process.env[LENDER_VARIABLE]}/${name}`;
  return JSON.parse(execFileSync(process.execPath, ['-e', PRINT_RESPONSE, address], { encoding: 'utf8' }));
}
