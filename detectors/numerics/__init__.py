"""What the algorithms share: robust statistics, windows, trees and scaling."""
