// An HTTP server on loopback, whose answers a test writes.

import Foundation

struct Received: Sendable, Equatable {
    let line: String
    let headers: [String: String]
    let body: String
}

/// It closes when the handler returns.
struct Connection: Sendable {
    fileprivate let socket: Int32

    func head(_ status: Int = 200, _ headers: String...) {
        write((["HTTP/1.1 \(status) Status", "Connection: close"] + headers + ["", ""]).joined(separator: "\r\n"))
    }

    func write(_ text: String) {
        write(Data(text.utf8))
    }

    func write(_ data: Data) {
        _ = data.withUnsafeBytes { send(socket, $0.baseAddress, $0.count, 0) }
    }

    /// Returns false once the client has closed its side.
    @discardableResult
    func read(into bytes: inout [UInt8]) -> Bool {
        var chunk = [UInt8](repeating: 0, count: 1 << 16)
        let count = recv(socket, &chunk, chunk.count, 0)
        bytes += chunk.prefix(max(count, 0))
        return count > 0
    }

    func waitForClose() {
        var ignored: [UInt8] = []
        while read(into: &ignored) {}
    }

    fileprivate func request() -> Received? {
        var bytes: [UInt8] = []
        var parts: [String] { String(decoding: bytes, as: UTF8.self).components(separatedBy: "\r\n\r\n") }
        while parts.count < 2 { guard read(into: &bytes) else { return nil } }
        let lines = parts[0].components(separatedBy: "\r\n")
        let pairs = lines.dropFirst().map { $0.components(separatedBy: ": ") }
        let headers = Dictionary(pairs.map { ($0[0].lowercased(), $0[$0.count - 1]) }) { $1 }
        if headers["expect"] != nil { write("HTTP/1.1 100 Continue\r\n\r\n") }
        let start = parts[0].utf8.count + 4
        while bytes.count < start + (Int(headers["content-length"] ?? "") ?? 0) { guard read(into: &bytes) else { return nil } }
        return Received(line: String(lines[0].dropLast(" HTTP/1.1".count)), headers: headers, body: String(decoding: bytes[start...], as: UTF8.self))
    }
}

final class StandIn: Sendable {
    let received = Log<Received>()
    private let port: UInt16

    init(_ answer: @escaping @Sendable (Received, Connection) -> Void) {
        signal(SIGPIPE, SIG_IGN)
        #if os(Linux)
            let listener = socket(AF_INET, Int32(SOCK_STREAM.rawValue), 0)
        #else
            let listener = socket(AF_INET, SOCK_STREAM, 0)
        #endif
        var (address, size) = (sockaddr_in(), socklen_t(MemoryLayout<sockaddr_in>.size))
        (address.sin_family, address.sin_addr.s_addr) = (sa_family_t(AF_INET), inet_addr("127.0.0.1"))
        withUnsafeMutablePointer(to: &address) {
            $0.withMemoryRebound(to: sockaddr.self, capacity: 1) {
                precondition(bind(listener, $0, size) == 0 && listen(listener, SOMAXCONN) == 0 && getsockname(listener, $0, &size) == 0)
            }
        }
        port = UInt16(bigEndian: address.sin_port)
        Thread.detachNewThread { [received] in
            while true {
                let connection = Connection(socket: accept(listener, nil, nil))
                Thread.detachNewThread {
                    defer { close(connection.socket) }
                    guard let request = connection.request() else { return }
                    received.add(request)
                    answer(request, connection)
                }
            }
        }
    }

    func at(_ path: String) -> URL {
        URL(string: "http://127.0.0.1:\(port)\(path)")!
    }
}

/// A list that any thread may add to.
final class Log<Element>: @unchecked Sendable {
    private let lock = NSLock()
    private var elements: [Element] = []

    var all: [Element] {
        lock.lock()
        defer { lock.unlock() }
        return elements
    }

    func add(_ element: Element) {
        lock.lock()
        defer { lock.unlock() }
        elements.append(element)
    }

    /// Runs this thread's run loop meanwhile. It gives up after a minute, so that a fault fails a test and does not hang it.
    @discardableResult
    func wait(for count: Int = 1) -> [Element] {
        let deadline = Date(timeIntervalSinceNow: 60)
        while all.count < count && Date() < deadline {
            _ = RunLoop.current.run(mode: .default, before: .distantPast)
            usleep(1000)
        }
        return all
    }
}
