//! Reads a backend's replies and hands them to the router in runs.

use std::mem::take;

use resplan_resp::io::{ConnId, Io};
use resplan_resp::{Decoder, ProtocolError};

use super::ports::LINK_LOST;
use super::{Network, Turn, logins};

impl<N: Network> Turn<'_, N> {
    pub(super) fn read_replies(&mut self, conn: ConnId) {
        let backend = self.proxy.tables.backend(conn).expect("the link is open");
        let (mut input, mut decoder) = (take(&mut backend.input), take(&mut backend.decoder));
        let mut position = 0;
        while position < input.len() && self.proxy.tables.backend(conn).is_some() {
            match self.read_some(conn, &input[position..], &mut decoder) {
                Ok(0) => break,
                Ok(size) => position += size,
                Err(error) => return self.fail_link(conn, error),
            }
        }
        if let Some(backend) = self.proxy.tables.backend(conn) {
            input.consume(position);
            (backend.input, backend.decoder) = (input, decoder);
        }
    }

    /// Closes a link, and answers its commands with `error`.
    pub(super) fn fail_link(&mut self, conn: ConnId, error: String) {
        let (now, link) =
            (self.now, self.proxy.tables.backends[conn].take().expect("the link is open").link);
        self.network.io().close(conn);
        self.proxy.tables.link_error = Some(error);
        self.route(|router, ports| router.link_failed(now, link, ports));
        self.proxy.tables.link_error = None;
    }

    /// Deals with the start of `input`, and returns how many bytes that took.
    #[inline]
    fn read_some(
        &mut self,
        conn: ConnId,
        input: &[u8],
        decoder: &mut Decoder,
    ) -> Result<usize, String> {
        let garbled =
            |error: ProtocolError| format!("{LINK_LOST}: the backend's reply is not RESP: {error}");
        let backend = self.proxy.tables.backend(conn).expect("the link is open");
        let (link, io) = (backend.link, self.network.io());
        if backend.handshake > 0 {
            let Some(size) = decoder.skip(input).map_err(garbled)? else { return Ok(0) };
            if input[0] == b'-' {
                // The client would have had the same error from the backend itself.
                return Err(String::from_utf8_lossy(&input[1..size - 2]).into());
            }
            backend.handshake -= 1;
            if backend.handshake == 0 {
                io.output(conn).append(&mut backend.backlog);
            }
            return Ok(size);
        }

        let expected = self.proxy.router.expected(link);
        let is_login = backend.logins.is_next();
        if let Some(client) = backend.relay_to.filter(|_| expected == 0) {
            if !self.proxy.tables.expel_if_over(client, io.unsent(client)) {
                io.output(client).extend_from_slice(input);
            }
            return Ok(input.len());
        }
        if input[0] == b'>' {
            // A push answers no command, and nobody on this link has asked for one.
            return Ok(decoder.skip(input).map_err(garbled)?.unwrap_or(0));
        }
        if expected == 0 {
            return Err(format!("{LINK_LOST}: the backend sent a reply to no command"));
        }
        if is_login {
            let Some((reply, size)) = logins::reply(input).map_err(garbled)? else { return Ok(0) };
            self.hand_over(conn, 1, reply);
            return Ok(size);
        }
        let (mut replies, mut size) = (0, 0);
        while replies < expected
            && input.get(size).is_some_and(|&kind| kind != b'>')
            && let Some(frame) = decoder.skip(&input[size..]).map_err(garbled)?
        {
            (replies, size) = (replies + 1, size + frame);
        }
        if replies > 0 {
            self.hand_over(conn, replies, &input[..size]);
        }
        Ok(size)
    }

    #[inline]
    fn hand_over(&mut self, conn: ConnId, replies: u32, payload: &[u8]) {
        let backend = self.proxy.tables.backend(conn).expect("the link is open");
        backend.logins.answered(replies);
        let (now, link) = (self.now, backend.link);
        self.proxy.traffic.replies += u64::from(replies);
        self.route(|router, ports| router.replies(now, link, replies, payload, ports));
    }
}
