// The protocol with a client of our own. So it takes the path that it takes under Apple's Foundation, on Linux too.

import Foundation
import PromptPress
import XCTest

#if canImport(FoundationNetworking)
    import FoundationNetworking
#endif

private final class Client: NSObject, URLProtocolClient, @unchecked Sendable {
    let calls = Log<String>()
    let ends = Log<Void>()
    private let thread = Thread.current

    func load(_ request: URLRequest) throws -> URLProtocol {
        let classes = try URLSessionConfiguration.ephemeral.withPromptPress().protocolClasses
        let urlProtocol = try XCTUnwrap(classes?.first as? URLProtocol.Type).init(request: request, cachedResponse: nil, client: self)
        urlProtocol.startLoading()
        return urlProtocol
    }

    private func add(_ call: String) {
        calls.add(Thread.current == thread ? call : "on another thread")
    }

    func urlProtocol(_ urlProtocol: URLProtocol, wasRedirectedTo request: URLRequest, redirectResponse: URLResponse) {
        add("to \(request.url?.path ?? "") with \(String(decoding: request.httpBody ?? Data(), as: UTF8.self))")
    }

    func urlProtocol(_ urlProtocol: URLProtocol, didReceive response: URLResponse, cacheStoragePolicy: URLCache.StoragePolicy) {
        add("status \((response as? HTTPURLResponse)?.statusCode ?? 0)")
    }

    func urlProtocol(_ urlProtocol: URLProtocol, didReceive challenge: URLAuthenticationChallenge) {
        add("challenge")
        challenge.sender?.cancel(challenge)
    }

    func urlProtocol(_ urlProtocol: URLProtocol, didLoad data: Data) { add(String(decoding: data, as: UTF8.self)) }
    func urlProtocolDidFinishLoading(_ urlProtocol: URLProtocol) { add("finished") }
    func urlProtocol(_ urlProtocol: URLProtocol, didFailWithError error: any Error) { add("failed"); ends.add(()) }
    func urlProtocol(_ urlProtocol: URLProtocol, cachedResponseIsValid cachedResponse: CachedURLResponse) {}
    func urlProtocol(_ urlProtocol: URLProtocol, didCancel challenge: URLAuthenticationChallenge) {}
}

final class ProtocolClientTests: XCTestCase {
    func testChunksComeOnTheClientsThreadUntilItStops() throws {
        let (client, closed) = (Client(), Log<Void>())
        let server = StandIn { request, connection in
            connection.head(200, "Content-Type: text/event-stream")
            connection.write(request.body)
            connection.waitForClose()
            closed.add(())
        }
        let urlProtocol = try client.load(post(server.at(chat)))
        client.calls.wait(for: 2)
        urlProtocol.stopLoading()
        XCTAssertEqual(closed.wait().count, 1)
        XCTAssertEqual(client.calls.all, ["status 200", cleanBody])
    }

    func testARedirectGoesToTheClientWithItsOwnBody() throws {
        let (client, server) = (Client(), StandIn { $1.head(307, "Location: /v1/messages", "Content-Length: 0") })
        _ = try client.load(post(server.at(chat)))
        XCTAssertEqual(client.calls.wait(for: 3), ["to /v1/messages with \(noisyBody)", "status 307", "finished"])
        XCTAssertEqual(server.received.all.count, 1)
    }

    func testAChallengeGoesToTheClientAndItsAnswerHolds() throws {
        let (client, server) = (Client(), StandIn { $1.head(401, #"WWW-Authenticate: Basic realm="r""#) })
        _ = try client.load(post(server.at(chat)))
        XCTAssertEqual(client.ends.wait().count, 1)
        // Linux's Foundation gives the response before it asks.
        XCTAssertEqual(client.calls.all.filter { $0 != "status 401" }, ["challenge", "failed"])
    }
}
