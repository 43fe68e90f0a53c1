import { setTimeout as sleep } from 'node:timers/promises';
import type { Pick } from '../bench/workloads/sample-data.js';
import type { Post } from './post.js';
import type { Stage } from './stage.js';

export interface Fault {
  readonly name: string;
  /** What it breaks. One thing has one fault at a time. */
  readonly target: object;
  /** Resolves once the cause has ended. */
  strike(): Promise<void>;
}

/** Longer than BullMQ's locks, RabbitMQ's heartbeats and Postgres's patience with an idle transaction. */
const PAST_LOCKS_MS = 11_000;

type Peer = keyof Stage['servers'];
type Kind = (post: Post, stage: Stage, pick: Pick) => Fault;

const killWorker: Kind = (post) => ({
  name: `kill ${post.name}`,
  target: post,
  async strike() {
    if (post.worker.exit !== undefined) throw new Error(`${post.name} had ended by itself (${post.worker.exit})`);
    await post.worker.kill();
    await post.start();
  },
});

const freezeWorker: Kind = (post) => ({
  name: `freeze ${post.name}`,
  target: post,
  async strike() {
    process.kill(post.worker.pid, 'SIGSTOP');
    await sleep(PAST_LOCKS_MS);
    process.kill(post.worker.pid, 'SIGCONT');
  },
});

function killServer(peer: Peer): Kind {
  return (_post, { servers }) => ({
    name: `kill ${peer}`,
    target: servers[peer],
    async strike() {
      await servers[peer].kill();
      await servers[peer].start();
    },
  });
}

function cutLink(peer: Peer): Kind {
  return ({ name, links }, _stage, pick) => {
    const ms = pick(1500);

    return {
      name: `cut ${name} from ${peer} for ${ms} ms`,
      target: links[peer],
      async strike() {
        links[peer].cut();
        await sleep(ms);
        links[peer].restore();
      },
    };
  };
}

function silenceLink(peer: Peer): Kind {
  return ({ name, links }, _stage, pick) => {
    // A link that heals delivers what it held, such as a COMMIT or an acknowledgement that has been given up on.
    const heals = pick(2) === 1;

    return {
      name: `silence ${name} and ${peer}, then ${heals ? 'heal' : 'cut'}`,
      target: links[peer],
      async strike() {
        links[peer].silence();
        await sleep(PAST_LOCKS_MS);
        if (!heals) links[peer].cut();
        links[peer].restore();
      },
    };
  };
}

const QUICK = [killWorker, cutLink('Postgres'), cutLink('broker'), killServer('Postgres')];
const SLOW = [freezeWorker, silenceLink('Postgres'), silenceLink('broker'), killServer('broker')];

export const KINDS = QUICK.length + SLOW.length;

/** Each kind once, then quick ones, all shuffled. The slow kinds take different workers, so that they can overlap. */
export function planFaults(stage: Stage, pick: Pick, count: number): Fault[] {
  const { posts } = stage;
  const extra = Array.from({ length: Math.max(count - KINDS, 0) }, () => QUICK[pick(QUICK.length) - 1] as Kind);

  const faults = [...QUICK, ...SLOW, ...extra].slice(0, count).map((kind) => {
    const index = SLOW.includes(kind) ? SLOW.indexOf(kind) : pick(posts.length);
    return { fault: kind(posts[index % posts.length] as Post, stage, pick), place: pick(1_000_000) };
  });
  return faults.sort((a, b) => a.place - b.place).map(({ fault }) => fault);
}
