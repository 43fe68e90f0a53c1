import { setTimeout as sleep } from 'node:timers/promises';
import type { Pick } from '../bench/workloads/sample-data.js';
import type { LocalServer } from '../test/support/launch/local-server.js';
import { until } from '../test/support/wait.js';
import { changeConfig } from './bank/bank.js';
import type { Peer, Post } from './post.js';
import type { Stage } from './stage.js';

export interface Fault {
  readonly name: string;
  /** What it breaks. One thing has one fault at a time. */
  readonly targets: readonly object[];
  /** Resolves once the cause has ended. */
  strike(): Promise<void>;
}

/** Longer than BullMQ's locks, RabbitMQ's heartbeats and Postgres's patience with an idle transaction. */
const PAST_LOCKS_MS = 11_000;
const BRIEF_MS = 500;

type Kind = (post: Post, stage: Stage, pick: Pick) => Fault;
type Length = (pick: Pick) => number;

const brief: Length = (pick) => pick(BRIEF_MS);
const pastLocks: Length = () => PAST_LOCKS_MS;

const killWorker: Kind = (post) => ({ name: `kill ${post.name}`, targets: [post], strike: () => post.replace('kill') });

const upgradeWorker: Kind = (post) => ({
  name: `upgrade ${post.name} from the released build`,
  targets: [post],
  strike: () => redeploy(post),
});

const deploy: Kind = (_post, { posts, site }) => ({
  name: 'deploy a changed config to one worker after another',
  targets: posts,
  async strike() {
    await changeConfig(site.dir);
    for (const post of posts) await redeploy(post);
  },
});

/** Waits until the new worker serves HTTP. Other faults may keep it from being ready. */
async function redeploy(post: Post): Promise<void> {
  await post.replace('stop');
  await until(`${post.name} has started`, () => fetch(post.worker.url, { method: 'HEAD' }).catch(() => false));
}

function freezeWorker(length: Length): Kind {
  return (post, _stage, pick) => {
    const ms = length(pick);

    return {
      name: `freeze ${post.name} for ${ms} ms`,
      targets: [post],
      async strike() {
        process.kill(post.worker.pid, 'SIGSTOP');
        await sleep(ms);
        process.kill(post.worker.pid, 'SIGCONT');
      },
    };
  };
}

const killPostgres: Kind = (_post, { postgres }) => ({
  name: 'kill Postgres',
  targets: [postgres],
  strike: () => crash(postgres.primary),
});

const failOver: Kind = (_post, { postgres }) => ({
  name: "fail over to Postgres's replica",
  targets: [postgres],
  async strike() {
    await postgres.failOver();
    await postgres.addReplica();
  },
});

const endSessions: Kind = (_post, { postgres, rows }) => ({
  name: "end the workers' sessions that are in a transaction, and some others",
  targets: [postgres],
  async strike() {
    await rows(`select pg_terminate_backend(pid) from pg_stat_activity
      where application_name like 'rowgate%' and (xact_start is not null or pid % 3 = 0)`);
  },
});

/** In a cluster, the queues that the node leads fail over to the others. */
const killBroker: Kind = (_post, { broker }, pick) => {
  const number = pick(broker.nodes().length);
  return {
    name: `kill broker ${number}`,
    targets: [broker],
    strike: () => crash(broker.nodes()[number - 1] as LocalServer),
  };
};

/** RabbitMQ fails over when a node is killed, so it gets another fault in this one's place. */
const failOverRedis: Kind = (post, stage, pick) => {
  const { redis } = stage.broker;
  if (!redis) return cutLink('broker')(post, stage, pick);
  return {
    name: "have the sentinel fail over to Redis's replica",
    targets: [stage.broker],
    strike: () => redis.failOver(),
  };
};

async function crash(server: LocalServer): Promise<void> {
  await server.kill();
  await server.start();
}

function cutLink(peer: Peer): Kind {
  return ({ name, links }, _stage, pick) => {
    const ms = brief(pick);

    return {
      name: `cut ${name} from ${peer} for ${ms} ms`,
      targets: [links[peer]],
      async strike() {
        for (const link of links[peer]) link.cut();
        await sleep(ms);
        for (const link of links[peer]) link.restore();
      },
    };
  };
}

function silenceLink(peer: Peer, length: Length): Kind {
  return ({ name, links }, _stage, pick) => {
    const ms = length(pick);
    // A link that heals delivers what it held, such as a COMMIT or an acknowledgement that has been given up on.
    const heals = pick(2) === 1;

    return {
      name: `silence ${name} and ${peer} for ${ms} ms, then ${heals ? 'heal' : 'cut'}`,
      targets: [links[peer]],
      async strike() {
        for (const link of links[peer]) link.silence();
        await sleep(ms);
        for (const link of links[peer]) {
          if (!heals) link.cut();
          link.restore();
        }
      },
    };
  };
}

/** Each takes a worker of its own, so that they can overlap. */
const SLOW = [freezeWorker(pastLocks), silenceLink('Postgres', pastLocks), silenceLink('broker', pastLocks)];

const LINK_FAULTS = [
  cutLink('Postgres'),
  cutLink('broker'),
  silenceLink('Postgres', brief),
  silenceLink('broker', brief),
];

/** How many of a hundred further faults are of each kind. The more time one takes, the rarer it is. */
const SHARES = new Map<Kind, number>([
  ...LINK_FAULTS.map((kind) => [kind, 17] as const),
  [endSessions, 13],
  [freezeWorker(brief), 9],
  [killWorker, 5],
  [killPostgres, 3],
  [failOver, 1],
  [failOverRedis, 1],
  [deploy, 0],
  [killBroker, 0],
]);

export const KINDS = SLOW.length + SHARES.size;

/** Each kind once, and the rest by their shares. Shuffled, unless there is no rest: then the slow kinds start first. */
export function planFaults(stage: Stage, pick: Pick, count: number): Fault[] {
  const { posts } = stage;
  const lots = [...SHARES].flatMap(([kind, share]) => Array<Kind>(share).fill(kind));
  const rest = Array.from({ length: Math.max(count - KINDS, 0) }, () => lots[pick(lots.length) - 1] as Kind);
  // A cluster goes on working while a node restarts.
  if (stage.broker.nodes().length > 1) rest.fill(killBroker, 0, rest.length / 50);

  const faults = [...SLOW, ...SHARES.keys(), ...rest].slice(0, count).map((kind) => {
    const index = SLOW.includes(kind) ? SLOW.indexOf(kind) : pick(posts.length);
    return { fault: kind(posts[index % posts.length] as Post, stage, pick), place: rest.length && pick(1_000_000) };
  });
  return faults.sort((a, b) => a.place - b.place).map(({ fault }) => fault);
}

/** Each worker's upgrade, after faults of the links that old and new workers meet side by side. */
export function planUpgrade(stage: Stage, pick: Pick): Fault[] {
  const anyPost = () => stage.posts[pick(stage.posts.length) - 1] as Post;

  return stage.posts.flatMap((post) => [
    ...LINK_FAULTS.map((kind) => kind(anyPost(), stage, pick)),
    upgradeWorker(post, stage, pick),
  ]);
}
