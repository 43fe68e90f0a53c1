import { typeNamed } from '../../definition/config.js';
import type { MessageOptions } from '../../origins/messages/incoming.js';
import { type Trace, traceMessage } from '../../origins/trace/trace-message.js';
import type { Installation } from '../installation.js';

export interface TraceRequest {
  readonly type: string;
  readonly body: string;
  readonly contentType?: string | undefined;
}

/** What a message would do, in a transaction that is rolled back. */
export async function traceType(installation: Installation, request: TraceRequest): Promise<Trace> {
  const type = typeNamed(await installation.config(), request.type);
  const contentType = request.contentType ?? 'text/plain; charset=utf-8';
  return traceMessage(await installation.database(), type, Buffer.from(request.body), { contentType });
}

/** The same for a body in any encoding, which comes in base64, with whatever else a broker would hand over. */
export async function traceBytes(
  installation: Installation,
  { type: name, body, ...options }: TraceRequest & MessageOptions,
): Promise<Trace> {
  const type = typeNamed(await installation.config(), name);
  return traceMessage(await installation.database(), type, Buffer.from(body, 'base64'), options);
}
