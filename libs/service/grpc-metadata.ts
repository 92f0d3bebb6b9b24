export const AUTHORIZATION = 'authorization';
export const CORRELATION_ID = 'drover-correlation-id';
/** Who a command is sent for. Percent-encoded, since metadata must be ASCII. */
export const ACTOR = 'drover-actor';
/** The actor of the api service's writes, whose refusals it records itself. No user's name has a colon. */
export const API_RELAY = 'drover:api';

/** A list of 10,000 instances is a few megabytes. */
export const MESSAGE_LIMITS = {
  'grpc.max_receive_message_length': 64 * 1024 * 1024,
  'grpc.max_send_message_length': 64 * 1024 * 1024,
};
