// The WebSocket to the server. After a drop it reconnects, and the first frame then has the whole state.
import { receive, update, useBackend } from "./store.js";

export const MAX_MESSAGE_BYTES = 32 * 2 ** 20;
export const TOO_LARGE = `This is over the limit of ${MAX_MESSAGE_BYTES >> 20} MiB for an upload. Put the file in the studio's folder.`;

const offline = () => Object.assign(new Error("The studio is not connected."), { isOffline: true });

export function connect(delay = 200) {
  const socket = new WebSocket(new URL("socket", location.href).href.replace(/^http/, "ws"));
  const waiting = new Map();
  let lastId = 0;
  let hexes = null;
  let isFirst = true;
  const sayReady = () => socket.readyState === WebSocket.OPEN && socket.send('{"command":"ready"}');

  useBackend((command, parameters) => new Promise((resolve, reject) => {
    if (socket.readyState !== WebSocket.OPEN) throw offline();
    const message = JSON.stringify({ id: ++lastId, command, arguments: parameters });
    if (message.length > MAX_MESSAGE_BYTES / 4 && new Blob([message]).size > MAX_MESSAGE_BYTES) throw new Error(TOO_LARGE);
    waiting.set(lastId, { resolve, reject });
    socket.send(message);
  }));

  socket.binaryType = "arraybuffer";
  socket.onopen = sayReady;
  socket.onmessage = ({ data }) => {
    if (data instanceof ArrayBuffer) {
      hexes = new Int32Array(data);
      return;
    }
    const { id, result, error, state } = JSON.parse(data);
    if (state) {
      // A hidden tab gets no animation frames, so it asks for nothing more until it is shown.
      requestAnimationFrame(sayReady);
      const extras = { ...(hexes && { hexes }), ...(isFirst && { connected: true }) };
      [hexes, isFirst] = [null, false];
      receive({ ...state, ...extras });
    } else {
      if (error === undefined) waiting.get(id)?.resolve(result);
      else waiting.get(id)?.reject(new Error(error));
      waiting.delete(id);
    }
  };
  socket.onclose = () => {
    for (const { reject } of waiting.values()) reject(offline());
    update({ connected: false });
    const wait = isFirst ? delay : 200;
    setTimeout(() => connect(Math.min(2 * wait, 3000)), wait);
  };
}
