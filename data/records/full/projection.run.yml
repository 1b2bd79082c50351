date: '2027-01-04'
seconds: 55
parameters: profile = full
