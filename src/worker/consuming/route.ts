import type { MessageType } from '../../definition/message-type.js';
import { errorText } from '../../errors/error-text.js';
import { type Incoming, messageInfoOf } from '../../origins/messages/job.js';

export type Route =
  | { readonly kind: 'accepted'; readonly type: MessageType }
  /** Every type said no. */
  | { readonly kind: 'unaccepted'; readonly reason: string }
  /** Several types said yes, or none did and one could not tell. */
  | { readonly kind: 'undecided'; readonly reason: string };

/** Decides which of a queue's types a message is for. */
export function route(types: readonly MessageType[], incoming: Incoming): Route {
  let failure: string | undefined;

  const noteUnreadable = () => {
    failure ??= 'No type accepts it: "accept" reads its body, which is not valid JSON';
  };

  const accepting = types.filter((type) => {
    try {
      return accepts(type, incoming, noteUnreadable);
    } catch (error) {
      failure ??= `The accept formula of ${type.name} failed: ${errorText(error)}`;
      return false;
    }
  });

  const [type] = accepting;
  if (accepting.length > 1) return { kind: 'undecided', reason: `Several types accept it: ${namesOf(accepting)}` };
  if (type) return { kind: 'accepted', type };
  if (failure) return { kind: 'undecided', reason: failure };
  return { kind: 'unaccepted', reason: `No type accepts it. Its queue has ${namesOf(types)}` };
}

function accepts(type: MessageType, incoming: Incoming, onUnreadable: () => void): boolean {
  if (!type.accept) return true;

  const message = messageInfoOf(type, incoming, onUnreadable);
  const scope = { message, fields: {}, rowNumber: 1, target: null, locals: [], steps: [], variable: () => null };
  return type.accept.evaluate(scope) === true;
}

function namesOf(types: readonly MessageType[]): string {
  return types.map((type) => type.name).join(', ');
}
