//! As much of an HTTP/1.1 server as the SDK and the Lambda runtime need.

use std::{
    io::{self, Write},
    os::fd::OwnedFd,
};

use bytes::{Buf, Bytes, BytesMut};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpSocket, TcpStream},
};

#[derive(Clone)]
pub struct Request {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

pub struct Response {
    status: u16,
    headers: Vec<(String, String)>,
    body: Bytes,
}

impl Response {
    pub fn new(status: u16, body: impl Into<Bytes>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    /// Sends nothing, or the head and half of the body, and then closes the connection or falls silent.
    Broken {
        half: bool,
        silent: bool,
    },
}

pub async fn serve<F>(
    listener: std::net::TcpListener,
    respond: impl Fn(Request) -> F + Clone + Send + 'static,
) where
    F: Future<Output = (Response, Delivery)> + Send + 'static,
{
    listener.set_nonblocking(true).unwrap();
    // The usual backlog of 128 would make part of a burst of connections wait a second.
    let socket = TcpSocket::from_std_stream(OwnedFd::from(listener).into());
    let listener = socket.listen(4_096).unwrap();
    let mut connections = tokio::task::JoinSet::new();
    loop {
        if let Ok((stream, _)) = listener.accept().await {
            connections.spawn(converse(stream, respond.clone()));
        }
        while connections.try_join_next().is_some() {}
    }
}

async fn converse<F>(mut stream: TcpStream, respond: impl Fn(Request) -> F) -> io::Result<()>
where
    F: Future<Output = (Response, Delivery)>,
{
    stream.set_nodelay(true)?;
    let mut buffer = BytesMut::new();
    loop {
        let request = read(&mut stream, &mut buffer).await?;
        let wants_body = request.method != "HEAD";
        let (Response { status, headers, body }, delivery) = respond(request).await;
        let mut head = Vec::with_capacity(256);
        write!(head, "HTTP/1.1 {status} \r\ncontent-length: {}\r\n", body.len())?;
        headers.iter().try_for_each(|(name, value)| write!(head, "{name}: {value}\r\n"))?;
        head.extend(b"\r\n");
        let body = if wants_body { body } else { Bytes::new() };
        let Delivery::Broken { half, silent } = delivery else {
            stream.write_all_buf(&mut Bytes::from(head).chain(body)).await?;
            continue;
        };
        if half {
            stream.write_all_buf(&mut Bytes::from(head).chain(body.slice(..body.len() / 2))).await?;
        }
        if silent {
            fill(&mut stream, &mut buffer).await?;
        }
        return Ok(());
    }
}

async fn read(stream: &mut TcpStream, buffer: &mut BytesMut) -> io::Result<Request> {
    let mut request = loop {
        let mut headers = [httparse::EMPTY_HEADER; 48];
        let mut head = httparse::Request::new(&mut headers);
        if let httparse::Status::Complete(length) = head.parse(buffer).map_err(io::Error::other)? {
            let owned = |header: &httparse::Header| {
                (header.name.into(), String::from_utf8_lossy(header.value).into())
            };
            let request = Request {
                method: head.method.unwrap_or_default().to_owned(),
                target: head.path.unwrap_or_default().to_owned(),
                headers: head.headers.iter().map(owned).collect(),
                body: Bytes::new(),
            };
            buffer.advance(length);
            break request;
        }
        fill(stream, buffer).await?;
    };
    assert!(request.header("transfer-encoding").is_none(), "the stand-in reads no chunked requests");
    let length = request.header("content-length").map_or(Ok(0), str::parse).map_err(io::Error::other)?;
    buffer.reserve(length);
    while buffer.len() < length {
        fill(stream, buffer).await?;
    }
    request.body = buffer.split_to(length).freeze();
    Ok(request)
}

async fn fill(stream: &mut TcpStream, buffer: &mut BytesMut) -> io::Result<()> {
    buffer.reserve(4_096);
    match stream.read_buf(buffer).await? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(()),
    }
}
