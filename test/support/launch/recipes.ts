import { execFile } from 'node:child_process';
import { chown, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort, LOOPBACK } from '../ports.js';
import type { ServerName } from '../server-names.js';
import { type Binaries, IS_ROOT } from './binaries.js';
import type { Command } from './daemon.js';

export interface Place {
  readonly binaries: Binaries;
  /** An empty folder for everything that the server writes. */
  readonly folder: string;
  readonly port: number;
  readonly durable: boolean;
  /** The environment of a RabbitMQ node whose cluster this one joins. */
  readonly joins?: NodeJS.ProcessEnv | undefined;
  /** The URL of a Postgres whose replica this one is. */
  readonly follows?: string | undefined;
}

/** How to run a server whose folder has been prepared. */
export interface Recipe {
  readonly url: string;
  readonly command: Command;
  /** Asks for an orderly shutdown that does not wait for clients to leave. */
  readonly stopSignal: NodeJS.Signals;
  /** Runs beside the server, through its restarts. */
  readonly companion?: Command;
}

const NOBODY = 65534;

async function postgres({ binaries, folder, port, durable, follows }: Place): Promise<Recipe> {
  // Postgres refuses to run as root.
  const user = IS_ROOT ? { uid: NOBODY, gid: NOBODY } : {};
  if (IS_ROOT) await chown(folder, NOBODY, NOBODY);

  const options = { ...user, cwd: folder, env: { PATH: binaries.path, LC_ALL: 'C' } };
  const data = join(folder, 'data');
  const initArgs = ['-D', data, '-U', 'postgres', '--auth=trust', '--encoding=UTF8', '--no-sync'];
  const locale = process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8';
  const run = (program: string, args: string[]) => promisify(execFile)(join(binaries.dir, program), args, options);

  if (follows)
    await run('pg_basebackup', ['-D', data, '-d', follows, '-R', '-c', 'fast', '--no-sync', '--no-manifest']);
  else await run('initdb', [...initArgs, `--locale=${locale}`]);

  const settings = {
    port,
    listen_addresses: LOOPBACK,
    unix_socket_directories: '',
    max_connections: 300,
    timezone: 'UTC',
    fsync: durable ? 'on' : 'off',
  };
  const args = ['-D', data, ...Object.entries(settings).map(([name, value]) => `--${name}=${value}`)];

  return {
    url: `postgres://postgres@${LOOPBACK}:${port}/postgres`,
    command: { file: join(binaries.dir, 'postgres'), args, options },
    stopSignal: 'SIGINT',
  };
}

async function rabbitmq({ binaries, folder, port, joins }: Place): Promise<Recipe> {
  const inFolder = (name: string) => join(folder, name);
  const node = `rowgate${port}@localhost`;
  const settings = [`listeners.tcp.1 = ${LOOPBACK}:${port}`];
  if (joins) {
    const nodes = [joins.RABBITMQ_NODENAME, node];
    settings.push(...nodes.map((name, index) => `cluster_formation.classic_config.nodes.${index + 1} = ${name}`));
  }
  await writeFile(inFolder('rabbitmq.conf'), `${settings.join('\n')}\n`);
  await writeFile(inFolder('rabbitmq-env.conf'), '');
  await writeFile(inFolder('enabled_plugins'), '[].\n');

  const env = {
    PATH: binaries.path,
    // The nodes of a cluster share the cookie that is kept here, and a port mapper.
    HOME: joins?.HOME ?? folder,
    LANG: 'C.UTF-8',
    // Erlang's port mapper and its distribution listen on every interface unless told otherwise.
    ERL_EPMD_ADDRESS: LOOPBACK,
    ERL_EPMD_PORT: joins?.ERL_EPMD_PORT ?? String(await freePort()),
    ERL_FLAGS: '-kernel inet_dist_use_interface {127,0,0,1}',
    RABBITMQ_DIST_PORT: String(await freePort()),
    RABBITMQ_NODENAME: node,
    // Idle schedulers would otherwise spin, and take a small machine's cores from the processes under test.
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: '+sbwt none +sbwtdcpu none +sbwtdio none',
    RABBITMQ_CONF_ENV_FILE: inFolder('rabbitmq-env.conf'),
    RABBITMQ_CONFIG_FILE: inFolder('rabbitmq.conf'),
    RABBITMQ_CONFIG_FILES: inFolder('conf.d'),
    RABBITMQ_ADVANCED_CONFIG_FILE: inFolder('advanced.config'),
    RABBITMQ_ENABLED_PLUGINS_FILE: inFolder('enabled_plugins'),
    RABBITMQ_MNESIA_BASE: inFolder('data'),
    RABBITMQ_LOG_BASE: inFolder('log'),
  };
  const options = { cwd: folder, env };

  return {
    url: `amqp://${LOOPBACK}:${port}`,
    command: { file: join(binaries.dir, 'rabbitmq-server'), args: [], options },
    stopSignal: 'SIGTERM',
    // Left to itself, Erlang starts a port mapper that detaches and stays for good.
    ...(!joins && { companion: { file: 'epmd', args: [], options } }),
  };
}

async function redis({ binaries, folder, port, durable }: Place): Promise<Recipe> {
  const settings = { port, bind: LOOPBACK, dir: folder, save: '', appendonly: durable ? 'yes' : 'no' };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]);

  return {
    url: `redis://${LOOPBACK}:${port}`,
    command: { file: join(binaries.dir, 'redis-server'), args, options: { cwd: folder } },
    stopSignal: 'SIGTERM',
  };
}

export const RECIPES: Record<ServerName, (place: Place) => Promise<Recipe>> = { postgres, rabbitmq, redis };
