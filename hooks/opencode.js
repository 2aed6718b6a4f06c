// cube's hooks for OpenCode. Each event goes to the shim as JSON, which src/agent/opencode/hooks.rs decodes.
import { spawn, spawnSync } from "node:child_process";

/**
 * @typedef {object} Options What cube says at the launch.
 * @property {string[]} hook The shim and its arguments.
 * @property {string} socket
 * @property {string} shell The script that hands commands to cube.
 * @property {string} database Where OpenCode keeps its conversations.
 * @property {string} lock The permission that denies every tool until this plugin has loaded.
 *
 * @typedef {{ conversation: string, subagent?: string }} Origin Who an event is from.
 * @typedef {{ id?: string, tool: string, input: unknown, server?: string }} Call
 * @typedef {{ code: number | null, output: string, error: string }} Reply
 * @typedef {{ answer: string, error?: { name: string, data?: { message?: string } }, wasRefused?: boolean }} Turn
 * @typedef {Record<string, any>} Fields An object of OpenCode's.
 */

const BLOCK_AND_STOP = 3;
const EVENT_TIMEOUT_MS = 60_000;
/** Tools that no MCP server can be the owner of, whatever it is called. */
const BUILT_IN = ["apply_patch", "plan_enter", "plan_exit"];

/** The way to cube's server. */
class Shim {
  /** @param {Options} options @param {string} folder */
  constructor(options, folder) {
    this.program = options.hook[0];
    this.arguments = options.hook.slice(1);
    this.common = { folder, database: options.database };
    this.env = { ...process.env, CUBE_WRAP_SOCKET: "" };
  }

  /**
   * Sends an event that needs no decision. It blocks, so that events keep their order and outlast an exit.
   * @param {Fields} event
   * @returns {string} What the model is to be told, if anything.
   */
  tell(event) {
    const input = JSON.stringify({ ...this.common, ...event });
    const options = { input, env: this.env, timeout: EVENT_TIMEOUT_MS };
    return spawnSync(this.program, this.arguments, options).stdout?.toString() ?? "";
  }

  /**
   * Sends an event and waits for its answer. The signal withdraws it.
   * @param {Fields} event @param {string[]} flags @param {AbortSignal} signal
   * @returns {Promise<Reply>}
   */
  ask(event, flags, signal) {
    return new Promise((resolve) => {
      const child = spawn(this.program, [...this.arguments, ...flags], { env: this.env, signal });
      let output = "";
      let error = "";
      child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
      child.stderr.setEncoding("utf8").on("data", (text) => (error += text));
      child.on("error", (cause) => resolve({ code: null, output: "", error: `cube blocked this call: ${cause.message}` }));
      child.on("close", (code) => resolve({ code, output, error }));
      // A shim that has gone shows in its exit code.
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify({ ...this.common, ...event }));
    });
  }
}

/** Follows the turns and calls of one project folder. */
class Gate {
  /** @type {Fields} */ settings = {};
  /** @type {Map<string, Origin>} By session. */ origins = new Map();
  /** @type {Map<string, Turn>} The open turns, by conversation. */ turns = new Map();
  /** @type {Map<string, Origin & { call: Call }>} The calls that may run, by id. */ calls = new Map();
  /** @type {Map<string, { session: string, wish: AbortController }>} By call or permission. */ waiting = new Map();

  /** @param {Fields} client @param {Shim} shim @param {Options} options */
  constructor(client, shim, options) {
    this.client = client;
    this.shim = shim;
    this.options = options;
  }

  /** @param {Fields} settings */
  configure(settings) {
    this.settings = settings;
    delete settings.permission?.[this.options.lock];
    settings.shell ??= this.options.shell;
    this.shim.env.CUBE_WRAP_SOCKET = settings.shell === this.options.shell ? this.options.socket : "";
    this.shim.tell({ event: "loaded" });
  }

  /** @param {string} session @returns {Promise<Origin>} */
  async originOf(session) {
    const known = this.origins.get(session);
    if (known) return known;
    const { data } = await this.client.session.get({ path: { id: session } });
    const parent = data?.parentID && (await this.originOf(data.parentID));
    const origin = parent ? { conversation: parent.conversation, subagent: data.agent ?? "subagent" } : { conversation: session };
    this.origins.set(session, origin);
    return origin;
  }

  /** @param {Fields} message @param {Fields[]} parts */
  async prompted({ id: messageID, sessionID }, parts) {
    const origin = await this.originOf(sessionID);
    if (origin.subagent) return;
    this.turns.set(sessionID, { answer: "" });
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
    const notice = this.shim.tell({ event: "prompt", ...origin, text: typed.map((part) => part.text).join("\n") });
    if (notice && parts.length > 0) {
      parts.push({ id: `${parts[parts.length - 1].id}0`, messageID, sessionID, type: "text", text: notice, synthetic: true });
    }
  }

  /**
   * OpenCode calls an MCP server's tool `server_tool`, with no other mark.
   * @param {string} id @param {string} name @param {unknown} input @returns {Call}
   */
  describe(id, name, input) {
    const servers = Object.keys(this.settings.mcp ?? {}).map((server) => server.replace(/[^\w-]/g, "_"));
    const owners = BUILT_IN.includes(name) ? [] : servers.filter((server) => name.startsWith(`${server}_`));
    const server = owners.sort((one, other) => other.length - one.length)[0];
    return server ? { id, tool: name.slice(server.length + 1), input, server } : { id, tool: name, input };
  }

  /**
   * Returns only if the call may run.
   * @param {Fields} request @param {unknown} input
   */
  async judge({ tool, sessionID, callID }, input) {
    const wish = new AbortController();
    this.waiting.set(callID, { session: sessionID, wish });
    try {
      const event = { ...(await this.originOf(sessionID)), call: this.describe(callID, tool, input) };
      const reply = await this.shim.ask({ event: "call", ...event }, ["--call"], wish.signal);
      if (reply.code === BLOCK_AND_STOP) void this.client.session.abort({ path: { id: event.conversation } });
      if (reply.code !== 0 || wish.signal.aborted) throw new Error(reply.error.trim() || "cube blocked this call.");
      this.calls.set(callID, event);
    } finally {
      this.waiting.delete(callID);
    }
  }

  /** @param {string} id @param {boolean} succeeded @returns {string} What the model is to be told. */
  ended(id, succeeded) {
    const event = this.calls.get(id);
    this.calls.delete(id);
    return event ? this.shim.tell({ event: "result", ...event, succeeded }) : "";
  }

  /** Puts one of OpenCode's own dialogs to cube as well. @param {Fields} asked */
  async relay({ id, sessionID, permission, patterns, tool }) {
    const wish = new AbortController();
    this.waiting.set(id, { session: sessionID, wish });
    // A warning that the model is going round in circles is about no single call.
    const known = permission === "doom_loop" ? undefined : this.calls.get(tool?.callID);
    const event = known ?? { ...(await this.originOf(sessionID)), call: { tool: `permission_${permission}`, input: { patterns } } };
    const reply = await this.shim.ask({ event: "permission", ...event, is_routine: this.isRoutine(permission) }, [], wish.signal);
    this.waiting.delete(id);
    if (reply.code !== 0 || !reply.output || wish.signal.aborted) return;
    await this.client._client.post({ url: `/permission/${id}/reply`, body: JSON.parse(reply.output) });
  }

  /** Whether OpenCode asks this by default, and none of the user's rules could be the cause. @param {string} permission */
  isRoutine(permission) {
    const agents = Object.values(this.settings.agent ?? {});
    const tables = [this.settings, ...agents].map((holder) => holder?.permission ?? {});
    /** @param {[string, unknown]} rule */
    const mayAsk = ([name, actions]) => (name === permission || /[*?]/.test(name)) && JSON.stringify(actions).includes('"ask"');
    return permission === "external_directory" && !tables.flatMap((table) => Object.entries(table)).some(mayAsk);
  }

  /** An interrupt does not cancel a call that waits, and a late yes would still run it. @param {string} session */
  withdraw(session) {
    for (const { session: waiter, wish } of this.waiting.values()) {
      if (waiter === session || this.origins.get(waiter)?.conversation === session) wish.abort();
    }
  }

  /** OpenCode may say more than once that a session is idle. @param {string} conversation */
  finish(conversation) {
    this.withdraw(conversation);
    const turn = this.turns.get(conversation);
    if (!turn) return;
    this.turns.delete(conversation);
    if (turn.wasRefused || turn.error?.name === "MessageAbortedError") {
      this.shim.tell({ event: "interrupted", conversation, refused_dialog: turn.wasRefused === true });
    } else if (turn.error) {
      this.shim.tell({ event: "failed", conversation, text: turn.error.data?.message ?? turn.error.name });
    } else {
      this.shim.tell({ event: "finished", conversation, text: turn.answer });
    }
  }

  /** @param {Fields} part @param {Turn | undefined} turn */
  notePart(part, turn) {
    if (part.type === "tool" && part.state.status === "error") this.ended(part.callID, false);
    // The model goes on, so whatever went wrong has not ended the turn.
    if (turn && part.type === "step-start") Object.assign(turn, { error: undefined, wasRefused: false });
    // Only the model's texts have a time.
    if (turn && part.type === "text" && part.time && part.text.trim()) turn.answer = part.text;
  }

  /** @param {Fields} event */
  async follow({ type, properties }) {
    const turn = this.turns.get(properties.sessionID);
    if (type === "message.part.updated") {
      this.notePart(properties.part, turn);
    } else if (type === "session.error") {
      if (turn) turn.error = properties.error;
      if (properties.error?.name === "MessageAbortedError") this.withdraw(properties.sessionID);
    } else if (type === "session.idle") {
      this.finish(properties.sessionID);
    } else if (type === "permission.asked") {
      await this.relay(properties);
    } else if (type === "permission.replied" && properties.reply === "reject") {
      if (turn) turn.wasRefused = true;
      this.waiting.get(properties.requestID)?.wish.abort();
    }
  }
}

/** @param {Fields} context @param {Options} options */
export const cube = async ({ client, directory }, options) => {
  const gate = new Gate(client, new Shim(options, directory), options);
  /** @type {Record<string, (input: Fields, output: Fields) => Promise<void>>} */
  const hooks = {
    config: async (settings) => gate.configure(settings),
    "chat.message": (_, { message, parts }) => gate.prompted(message, parts),
    "tool.execute.before": (request, { args }) => gate.judge(request, args),
    "tool.execute.after": async ({ callID }, result) => {
      const notice = gate.ended(callID, !result?.metadata?.exit);
      if (notice && typeof result?.output === "string") result.output += `\n\n${notice}`;
      else if (notice) result?.content?.push({ type: "text", text: notice });
    },
    event: ({ event }) => gate.follow(event),
  };
  return hooks;
};
