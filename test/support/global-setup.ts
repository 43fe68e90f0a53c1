import { createServer } from 'node:http';
import { dockerAnswers, startContainer } from './launch/container.js';
import { startLocalServer } from './launch/local-server.js';
import { LOOPBACK, listenOnLoopback } from './ports.js';
import { LENDER_VARIABLE, type ServerAnswer, type ServerName } from './server-names.js';

interface StartedServer {
  readonly url: string;
  remove(): Promise<void>;
}

/** Starts each server when a test file first asks for it, so that a run pays only for the servers that it uses. */
export default async function lendServers(): Promise<() => Promise<void>> {
  const answers = new Map<ServerName, Promise<ServerAnswer>>();
  const started: StartedServer[] = [];

  async function provide(name: ServerName): Promise<ServerAnswer> {
    try {
      const server = await startServer(name);
      started.push(server);
      return { url: server.url };
    } catch (error) {
      const missing = `The tests that need ${name} cannot run. ${(error as Error).message}`;
      console.warn(missing);
      return { missing };
    }
  }

  const lender = createServer(async (request, response) => {
    const name = request.url?.slice(1) as ServerName;
    if (!answers.has(name)) answers.set(name, provide(name));
    response.end(JSON.stringify(await answers.get(name)));
  });
  process.env[LENDER_VARIABLE] = `http://${LOOPBACK}:${await listenOnLoopback(lender)}`;

  return async () => {
    lender.close();
    await Promise.all(answers.values());
    await Promise.all(started.map((server) => server.remove()));
  };
}

async function startServer(name: ServerName): Promise<StartedServer> {
  // Whoever names a folder of binaries wants those tested.
  const useDocker = !process.env.TEST_SERVERS_DIR && (await dockerAnswers());
  return useDocker ? startContainer(name) : startLocalServer(name, { durable: false });
}
