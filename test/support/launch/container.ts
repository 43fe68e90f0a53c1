import type { ServerName } from '../server-names.js';
import { untilAnswering } from './answering.js';

interface Image {
  readonly image: string;
  readonly port: number;
  readonly readyLine: RegExp;
  readonly env?: Record<string, string>;
  readonly command?: string[];
  url(address: string): string;
}

const IMAGES: Record<ServerName, Image> = {
  postgres: {
    image: 'postgres:17-alpine',
    port: 5432,
    // The server that the image runs while it initialises does not listen on TCP.
    readyLine: /listening on IPv4 address/,
    env: { POSTGRES_PASSWORD: 'postgres' },
    command: ['postgres', '-c', 'fsync=off', '-c', 'max_connections=300'],
    url: (address) => `postgres://postgres:postgres@${address}/postgres`,
  },
  rabbitmq: {
    image: 'rabbitmq:4-alpine',
    port: 5672,
    readyLine: /Server startup complete/,
    url: (address) => `amqp://${address}`,
  },
  redis: {
    image: 'redis:8-alpine',
    port: 6379,
    readyLine: /Ready to accept connections/,
    url: (address) => `redis://${address}`,
  },
};

export async function dockerAnswers(): Promise<boolean> {
  const { getContainerRuntimeClient } = await import('testcontainers');
  return getContainerRuntimeClient().then(
    () => true,
    () => false,
  );
}

export async function startContainer(name: ServerName): Promise<{ url: string; remove(): Promise<void> }> {
  const { GenericContainer, Wait } = await import('testcontainers');
  const { image, port, readyLine, env = {}, command, url } = IMAGES[name];

  const definition = new GenericContainer(image)
    .withExposedPorts(port)
    .withEnvironment(env)
    .withWaitStrategy(Wait.forLogMessage(readyLine));
  const container = await (command ? definition.withCommand(command) : definition).start();

  const serverUrl = url(`${container.getHost()}:${container.getMappedPort(port)}`);
  await untilAnswering(name, serverUrl);
  return { url: serverUrl, remove: async () => void (await container.stop()) };
}
