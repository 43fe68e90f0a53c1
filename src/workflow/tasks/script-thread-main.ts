import { parentPort, workerData } from 'node:worker_threads';
import { Problems } from '../../definition/document/place.js';
import type { CallContext } from '../../definition/extensions.js';
import { ConfigFolder } from '../../definition/folder/config-folder.js';
import { loadExtensions } from '../../definition/folder/load-extensions.js';
import { fromNative } from '../../values/json/native.js';
import { fromStored, toStored } from '../../values/json/stored.js';
import type { ValueObject } from '../../values/value.js';
import type { ThreadCall } from './script-thread.js';

const { configDir, scriptName, input } = workerData as ThreadCall;
const { params, context } = fromStored(input) as unknown as { params: ValueObject; context: CallContext };

const problems = new Problems();
const { scripts } = problems.orThrow(await loadExtensions(await ConfigFolder.open(configDir, problems), {}));

const script = scripts?.[scriptName];
if (!script) throw new Error('A thread reads its script from extensions.ts, which does not export it.');
parentPort?.postMessage(
  toStored(fromNative(await script(params, { ...context, signal: new AbortController().signal }))),
);
