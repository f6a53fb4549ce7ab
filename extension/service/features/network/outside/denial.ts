import type { NetworkAttempt } from '../../../../client/model';

/** Why a connection was not made, or a request not sent. The message goes back to the program that asked. */
export class Denial extends Error {
  constructor(
    readonly outcome: Exclude<NetworkAttempt['outcome'], 'allowed'>,
    message: string,
    /** The entry of the list that would let it through. */
    readonly allowWith?: string,
  ) {
    super(message);
  }
}
