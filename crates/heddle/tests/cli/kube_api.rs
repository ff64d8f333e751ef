//! A stand-in for the Kubernetes API on loopback. It keeps the last object posted to each
//! collection, and serves it back.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

const ABSENT: &str = r#"{"apiVersion": "v1", "kind": "Status", "reason": "NotFound", "code": 404}"#;

/// By collection: the media type, and the object.
type Objects = HashMap<String, (String, Vec<u8>)>;

/// It serves until the test program ends.
pub fn serve() -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let mut objects = Objects::new();
        for stream in listener.incoming().flatten() {
            // A client that hangs up early is no failure of the test.
            let _ = answer(stream, &mut objects);
        }
    });
    address
}

fn answer(mut stream: TcpStream, objects: &mut Objects) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let header = |name| head.iter().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
    let mut body = vec![0; header("Content-Length: ").parse().unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let path = head.first().and_then(|line| line.split([' ', '?']).nth(1)).unwrap_or_default();
    // As in `/api/v1/namespaces/NAME/secrets`.
    let collection = path.split('/').take(6).collect::<Vec<_>>().join("/");
    if !body.is_empty() {
        objects.insert(collection.clone(), (header("Content-Type: ").to_owned(), body));
    }
    let (status, media_type, body) = match objects.get(&collection) {
        Some((media_type, object)) => ("200 OK", media_type.as_str(), object.as_slice()),
        None => ("404 Not Found", "application/json", ABSENT.as_bytes()),
    };
    write!(stream, "HTTP/1.1 {status}\r\nContent-Type: {media_type}\r\nConnection: close\r\n\r\n")?;
    stream.write_all(body)
}
